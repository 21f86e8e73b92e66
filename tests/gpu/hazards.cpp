// Where CUDA and NCCL can block or race, which only the stand-in can bring about at will.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <standin.hpp>
#include <thread>

#include "gpu/world.hpp"
#include "rondo/adapters/kokkos.hpp"
#include "rondo/rondo.hpp"

namespace {

using namespace std::chrono_literals;
using test::download;
using test::expect;
using test::expect_error;
using test::gpus;
using test::upload;
using threads = rondo::threads::communicator;

void on_hosts(int size, const std::function<void(threads&)>& body) {
  CHECK_NOTHROW(rondo::threads::run(size, body));
  CHECK(standin::violations() == std::vector<std::string>{});
}

/// A barrier outside rondo, as the application's own MPI calls are.
void meet(std::atomic<int>& arrived, int size) {
  for (const int all = (arrived++ / size + 1) * size; arrived < all;) std::this_thread::yield();
}

struct first_used_here {
  int* data;
  RONDO_HOST_DEVICE void operator()(std::int64_t i) const { data[i] = 7; }
};

}  // namespace

TEST_CASE("the application may block in CUDA and in MPI between a start and its wait") {
  std::atomic<int> arrived{0};
  test::on_gpus({2}, [&](const gpus& comm) {
    auto data = upload(comm, std::vector{1});
    if (comm.rank() == 1) std::this_thread::sleep_for(50ms);
    auto call = rondo::iallreduce(comm, data, rondo::sum);
    expect(cudaStreamSynchronize(comm.stream()) == cudaSuccess);
    int total = 0;
    cudaMemcpy(&total, data.data(), sizeof total, cudaMemcpyDeviceToHost);
    meet(arrived, 2);
    call.wait();
    expect(total == 2);
  });
}

TEST_CASE("two communicators' kernels run in the order of their calls, on any streams") {
  on_hosts(2, [](threads& host) {
    rondo::nccl::pick_gpu(host);
    const std::array<test::stream, 2> streams;
    const gpus first{host, streams[0]};
    const gpus second{host, streams[1]};
    auto one = upload(first, std::vector{1});
    auto two = upload(second, std::vector{2});
    standin::hold(streams[0]);
    rondo::allreduce(first, one, rondo::sum);
    rondo::allreduce(second, two, rondo::sum);
    rondo::barrier(host);
    for (int i = 0; i < 3; ++i) cudaStreamQuery(streams[1]);  // It runs whatever it can.
    standin::release(streams[0]);
    expect(download(first, one) == std::vector{2} && download(second, two) == std::vector{4});
  });
}

TEST_CASE("calls on a Kokkos view keep their order with Kokkos's own stream") {
  test::on_gpus({2}, [](const gpus& comm) {
    const test::stream kernels;
    Kokkos::default_stream = kernels;
    auto memory = upload(comm, std::vector{0});
    const Kokkos::View<int> view{memory.data(), 1};
    auto again = rondo::persistent_allreduce(comm, view, rondo::sum);
    for (const bool is_persistent : {false, true}) {
      const int own = comm.rank() + 1;
      int total = 0;
      cudaMemcpyAsync(view.data(), &own, sizeof own, cudaMemcpyHostToDevice, kernels);
      is_persistent ? again.run() : rondo::allreduce(comm, view, rondo::sum);
      cudaMemcpyAsync(&total, view.data(), sizeof total, cudaMemcpyDeviceToHost, kernels);
      expect(total == 3);
    }
    comm.synchronize();
    Kokkos::default_stream = nullptr;
  });
}

TEST_CASE("if one rank stages its data, none gives NCCL the buffer that it has registered") {
  test::on_gpus({2}, [](const gpus& comm) {
    auto data = upload(comm, std::vector{1, 1, 1});
    void* handle = nullptr;
    expect(ncclCommRegister(comm.native(), data.data(), 3 * sizeof(int), &handle) == ncclSuccess);
    rondo::allreduce(comm, rondo::device_view(data.data(), {2}, {comm.rank() + 1}), rondo::sum);
    expect(download(comm, data) == std::vector{2, 2 - comm.rank(), 1 + comm.rank()});
    expect(ncclCommDeregister(comm.native(), handle) == ncclSuccess);
  });
}

TEST_CASE("a call from a new thread makes no context on GPU 0") {
  on_hosts(1, [](threads& host) {
    cudaSetDevice(3);
    const gpus comm{host};
    test::on_gpu<int> data(1);
    test::on_gpu<int> copy(1);
    standin::drop_context(0);
    std::jthread{[&] { rondo::sendrecv(comm, data, 0, copy, 0); }}.join();
    std::jthread{[&] { rondo::iallreduce(comm, data, rondo::sum).wait(); }}.join();
    expect(!standin::has_context(0));
  });
}

TEST_CASE("ranks that share a GPU take no more blocks than it can run at once") {
  standin::set_version(23000);
  setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", 1);  // NOLINT(concurrency-mt-unsafe): no rank runs
  on_hosts(3, [](threads& host) {
    const test::stream own;
    const gpus comm{host, own};
    auto data = upload(comm, std::vector{1});
    rondo::allreduce(comm, data, rondo::sum);
    expect(download(comm, data) == std::vector{3});
  });
  on_hosts(9, [](threads& host) {
    expect_error<rondo::argument_error>([&] { gpus{host}; }, {"9 ranks", "8 multiprocessors"});
  });
  unsetenv("NCCL_MULTI_RANK_GPU_ENABLE");  // NOLINT(concurrency-mt-unsafe)
  standin::set_version(NCCL_VERSION_CODE);
}

TEST_CASE("the application's non-blocking handle keeps nothing in a thread that has ended") {
  on_hosts(2, [](threads& host) {
    rondo::nccl::pick_gpu(host);
    ncclUniqueId id{};
    if (host.rank() == 0) ncclGetUniqueId(&id);
    rondo::broadcast(host, id, 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t handle = nullptr;
    ncclResult_t state = ncclCommInitRankConfig(&handle, 2, id, host.rank(), &config);
    while (state == ncclInProgress) ncclCommGetAsyncError(handle, &state);
    {
      const gpus comm{host, handle, nullptr};
      auto data = upload(comm, std::vector{1});
      for (int i = 0; i < 2; ++i) rondo::allreduce(comm, data, rondo::sum);
      expect(download(comm, data) == std::vector{4});
    }
    ncclCommAbort(handle);
  });
}

TEST_CASE("a split is NCCL's own") {
  test::on_gpus({3}, [](const gpus& comm) {
    auto data = upload(comm, std::vector{comm.rank()});
    rondo::allreduce(comm, data, rondo::min);
    auto before = standin::counters().calls;
    const gpus part = comm.subset({2, 1});
    auto after = standin::counters().calls;
    expect(after["ncclCommSplit"] == before["ncclCommSplit"] + 1 &&
           after["ncclCommInitRankConfig"] == before["ncclCommInitRankConfig"]);
    int rank = -1;
    expect(!part ||
           (ncclCommUserRank(part.native(), &rank) == ncclSuccess && rank == 2 - comm.rank()));
  });
}

TEST_CASE("neither a kernel's first launch nor a destructor waits for another rank") {
  for (const bool frees : {false, true}) {
    std::atomic<int> arrived{0};
    test::on_gpus({2}, [&](const gpus& comm) {
      auto data = upload(comm, std::vector{comm.rank()});
      test::on_gpu<int> spare(1);
      gpus other = comm.split(0);
      rondo::allreduce(other, spare, rondo::max, rondo::ring{});
      rondo::sendrecv(comm, data, 1 - comm.rank(), spare, 1 - comm.rank());
      comm.synchronize();
      if (comm.rank() == 0) rondo::send(comm, data, 1);
      if (frees) {
        spare = {};
        other = {};
      } else {
        rondo::executor{comm}.for_each(1, first_used_here{spare.data()});
      }
      meet(arrived, 2);
      if (comm.rank() == 1) rondo::recv(comm, data, 0);
      expect(download(comm, data) == std::vector{0});
    });
  }
}

TEST_CASE("a rank that never connects, or never receives, is a timeout and no hang") {
  for (const bool connects : {false, true}) {
    std::atomic<int> arrived{0};
    const auto body = [&](threads& host) {
      rondo::nccl::pick_gpu(host);
      ncclUniqueId id{};
      if (host.rank() == 0) ncclGetUniqueId(&id);
      rondo::broadcast(host, id, 0);
      ncclComm_t handle = nullptr;
      ncclCommInitRank(&handle, 2, id, host.rank());
      {
        const test::stream own;
        test::on_gpu<int> data(1);
        const gpus comm{host, handle, own, {.timeout = 500ms}};
        if (connects)
          host.rank() == 0 ? rondo::send(comm, data, 1) : void(rondo::recv(comm, data, 0));
        const auto flood = [&] {
          for (int i = 0; i < 2000; ++i) rondo::send(comm, data, 1);
        };
        if (host.rank() == 0) expect_error<rondo::timeout_error>(flood, {"for rank 1"});
        meet(arrived, 2);
      }
      ncclCommAbort(handle);
    };
    on_hosts(2, body);
  }
}

TEST_CASE("a rank that stops among calls of many launches is a timeout and no hang") {
  std::atomic<int> arrived{0};
  const auto body = [&](const gpus& comm) {
    auto data = upload(comm, std::vector(8, 0));
    auto again = rondo::persistent_allreduce(comm, data, rondo::sum, rondo::ring{});
    again.run();
    comm.synchronize();
    const auto flood = [&] {
      for (int i = 0; i < 2000; ++i) again.run();
    };
    if (comm.rank() < 3) expect_error<rondo::timeout_error>(flood, {"allreduce"});
    meet(arrived, 4);
  };
  test::on_gpus({4}, body, {.timeout = 2s});
}
