// What device data over MPI promises beyond the cases that it shares with NCCL.

#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "gpu/over_mpi/world.hpp"
#include "rondo/irregular.hpp"
#include "support/session.hpp"

namespace {

using namespace std::chrono_literals;
using rondo::detail::mib;
using test::counting;
using test::download;
using test::expect;
using test::expect_error;
using test::mpi_gpus;
using test::on_gpu;
using test::on_mpi_gpus;
using test::upload;

/// Between ranks 0 and 1, in a call of MPI's own, where rondo's requests do not move.
void raw_barrier(const mpi_gpus& comm) {
  const int peer = 1 - comm.rank();
  MPI_Sendrecv(nullptr, 0, MPI_BYTE, peer, 0, nullptr, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

/// An exchange of `data` from rank 0 to rank 1.
rondo::exchange shift_of(const mpi_gpus& comm, on_gpu<int>& data) {
  const bool sends = comm.rank() == 0;
  return rondo::exchange{comm,
                         {rondo::send_to(sends ? 1 : rondo::no_rank, data),
                          rondo::recv_from(sends ? rondo::no_rank : 0, data)}};
}

/// A message of the same size goes the same way. The `early` rank starts its end of it before the
/// exchange, and the other one after.
void cross_exchange(const mpi_gpus& comm, int early, bool is_sparse) {
  const bool sends = comm.rank() == 0;
  auto single = upload(comm, counting(sends ? 100 : 0, 6));
  auto data = upload(comm, counting(sends ? 200 : 0, 6));
  rondo::exchange shift = shift_of(comm, data);
  const auto start = [&] {
    return sends ? rondo::isend(comm, single, 1) : rondo::irecv(comm, single, 0);
  };
  rondo::request open;
  if (comm.rank() == early) open = start();
  if (is_sparse) {
    const std::array parts{std::pair{sends ? 1 : rondo::no_rank, data.view()}};
    const auto arrived = rondo::sparse_exchange(comm, parts);
    expect(arrived.size() == (sends ? 0 : 1));
    for (const auto& [source, rows] : arrived) expect(download(comm, rows) == counting(200, 6));
  } else {
    shift.run();
    expect(download(comm, data) == counting(200, 6));
  }
  if (comm.rank() != early) open = start();
  open.wait();
  expect(download(comm, single) == counting(100, 6));
}

}  // namespace

TEST_CASE("MPI gets device memory only if every rank's says that it takes it", "[mpi]") {
  const auto& world = rondo::mpi::attach(MPI_COMM_WORLD);
  const auto sum_bytes = [&](bool is_cuda_aware) {
    const mpi_gpus comm{world};
    CHECK(comm.is_cuda_aware() == is_cuda_aware);
    const test::index before = test::mock.device_bytes;
    auto data = upload(comm, std::vector(100, 1));
    rondo::allreduce(comm, data, rondo::sum);
    CHECK(download(comm, data) == std::vector(100, comm.size()));
    return test::mock.device_bytes - before;
  };
  if (!test::mock.is_linked) {
    sum_bytes(rondo::detail::read_variables({}).cuda_aware.value_or(
        rondo::detail::mpi_says_cuda_aware()));
    return;
  }
  CHECK((sum_bytes(true) > 0) == (world.size() > 1));
  test::mock.says_cuda_aware = world.rank() != world.size() - 1;
  CHECK(sum_bytes(false) == 0);
  test::mock.says_cuda_aware = true;
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads a variable meanwhile
  setenv("RONDO_CUDA_AWARE", "0", 1);
  CHECK(sum_bytes(false) == 0);
  unsetenv("RONDO_CUDA_AWARE");
  // NOLINTEND(concurrency-mt-unsafe)
}

TEST_CASE("chunks may end within an element, and outnumber the window", "[mpi]") {
  on_mpi_gpus(2, [](const mpi_gpus& comm) {
    // Rows of 1,200 bytes, with gaps on one side.
    constexpr test::index rows = 3600;
    const int peer = 1 - comm.rank();
    const auto sent = counting(1, rows * 300);
    using row = std::array<int, 300>;
    on_gpu<int> storage(rows * 600);
    const auto spaced = rondo::device_view(reinterpret_cast<row*>(storage.data()), {rows}, {2});
    auto packed = upload(comm, comm.rank() == 0 ? sent : std::vector(sent.size(), 0));
    const auto dense = rondo::device_view(reinterpret_cast<row*>(packed.data()), {rows});
    if (comm.rank() == 0) {
      rondo::send(comm, dense, peer);
      rondo::recv(comm, spaced, peer);
    } else {
      rondo::recv(comm, spaced, peer);
      rondo::send(comm, spaced, peer);
    }
    expect(download(comm, rondo::device_view(storage.data(), {rows, 300}, {600, 1})) == sent);

    const auto own = upload(comm, counting(comm.rank(), 17 * mib + 1));
    on_gpu<int> theirs(own.size());
    rondo::sendrecv(comm, own, peer, theirs, peer);
    expect(download(comm, theirs) == counting(peer, own.size()));
  });
}

TEST_CASE("device messages over MPI need no order among collectives or each other", "[mpi]") {
  on_mpi_gpus(3, [](const mpi_gpus& comm) {
    const int next = (comm.rank() + 1) % 3;
    const int previous = (comm.rank() + 2) % 3;
    const auto own = upload(comm, counting(100'000 * comm.rank(), 70'000));
    on_gpu<int> got(own.size());
    auto total = upload(comm, std::vector{1});

    auto early = rondo::irecv(comm, got, previous);
    expect(!early.test() && !rondo::try_probe(comm, next));
    rondo::allreduce(comm, total, rondo::sum);
    comm.synchronize();
    rondo::send(comm, own, next);
    early.wait();
    expect(download(comm, got) == counting(100'000 * previous, 70'000));

    // All send before any receives, and a cancelled receive takes nothing.
    expect(rondo::irecv(comm, total, next).cancel());
    rondo::barrier(comm);
    rondo::send(comm, own, previous);
    rondo::allreduce(comm, total, rondo::sum);
    rondo::recv(comm, got, next);
    expect(download(comm, got) == counting(100'000 * next, 70'000));
    expect(download(comm, total) == std::vector{9});
  });
}

TEST_CASE("with a thread the collectives of two communicators start in any order", "[mpi]") {
  const auto body = [](const mpi_gpus& comm) {
    const mpi_gpus reversed = comm.split(0, -comm.rank());
    expect(reversed.rank() == 1 - comm.rank() && reversed.stream() == comm.stream());
    auto first = upload(comm, std::vector{comm.rank()});
    auto second = upload(comm, std::vector{comm.rank()});
    if (comm.rank() == 0) {
      auto call = rondo::ibroadcast(comm, first, 0);
      rondo::broadcast(reversed, second, 0);
      call.wait();
    } else {
      rondo::broadcast(reversed, second, 0);
      rondo::broadcast(comm, first, 0);
    }
    expect(download(comm, first)[0] == 0 && download(comm, second)[0] == 1);
    expect(static_cast<bool>(comm.subset({1})) == (comm.rank() == 1));
  };
  on_mpi_gpus(2, body, {.progress_thread = true});
}

TEST_CASE("a device message goes on while its sender or its receiver is in MPI", "[mpi]") {
  on_mpi_gpus(2, [](const mpi_gpus& comm) {
    for (const test::index count : {5, 600'000}) {
      for (const int waiter : {0, 1}) {
        auto data = upload(comm, counting(comm.rank() == 0 ? waiter : -9, count));
        auto call = comm.rank() == 0 ? rondo::isend(comm, data, 1) : rondo::irecv(comm, data, 0);
        if (comm.rank() == waiter) call.wait();
        raw_barrier(comm);
        call.wait();
        expect(download(comm, data) == counting(waiter, count));
      }
    }
  });
}

TEST_CASE("a started device collective goes on while a rank is in MPI", "[mpi]") {
  for (const bool has_thread : {false, true}) {
    const auto body = [&](const mpi_gpus& comm) {
      auto data = upload(comm, std::vector(1000, 1));
      auto call = rondo::iallreduce(comm, data, rondo::sum, rondo::ring{});
      if (comm.rank() == 0) call.wait();
      raw_barrier(comm);
      // Without the thread it is on the stream already.
      if (has_thread) call.wait();
      int last = 0;
      cudaMemcpyAsync(&last, data.data() + 999, sizeof last, cudaMemcpyDeviceToHost, comm.stream());
      expect(cudaStreamSynchronize(comm.stream()) == cudaSuccess && last == 2);
      call.wait();
    };
    on_mpi_gpus(2, body, {.progress_thread = has_thread});
  }
}

TEST_CASE("a progress thread delivers a device send that has returned", "[mpi]") {
  const auto body = [](const mpi_gpus& comm) {
    auto data = upload(comm, counting(comm.rank(), 200'000));
    const int before = test::mock.ended_requests;
    if (comm.rank() == 0) rondo::send(comm, data, 1);
    raw_barrier(comm);
    if (comm.rank() == 1) rondo::recv(comm, data, 0);
    while (test::mock.is_linked && test::mock.ended_requests == before)
      std::this_thread::sleep_for(1ms);
    expect(download(comm, data) == counting(0, 200'000));
  };
  on_mpi_gpus(2, body, {.progress_thread = true});
}

TEST_CASE("a device message that does not fit changes nothing, even in company", "[mpi]") {
  on_mpi_gpus(2, [](const mpi_gpus& comm) {
    const int peer = 1 - comm.rank();
    const auto sent = upload(comm, counting(comm.rank(), 300'000));
    auto small = upload(comm, std::vector(6, 7));
    on_gpu<int> right(sent.size());
    expect_error<rondo::mismatch_error>([&] { rondo::sendrecv(comm, sent, peer, small, peer); },
                                        {"send of int32[300000]", "recv of int32[6]"});
    rondo::sendrecv(comm, sent, peer, right, peer);
    expect(download(comm, small) == std::vector(6, 7));
    expect(download(comm, right) == counting(peer, 300'000));
  });
}

TEST_CASE("a device message may cross an exchange's", "[mpi]") {
  for (const int early : {0, 1}) {
    for (const bool is_sparse : {false, true}) {
      on_mpi_gpus(2, [&](const mpi_gpus& comm) { cross_exchange(comm, early, is_sparse); });
    }
  }
}

TEST_CASE("device exchanges that two ranks run in different orders are an error on both", "[mpi]") {
  on_mpi_gpus(2, [](const mpi_gpus& comm) {
    on_gpu<int> data(6);
    std::array shifts{shift_of(comm, data), shift_of(comm, data)};
    const auto work = [&] {
      shifts.at(test::to_size(comm.rank())).run();
      rondo::barrier(comm);
    };
    expect_error<rondo::mismatch_error>(work, {"belongs to another call"});
  });
}

TEST_CASE("device data goes over MPI with checks off or deferred, and native{} is the default",
          "[mpi]") {
  const auto body = [](const mpi_gpus& comm) {
    auto data = upload(comm, std::vector<std::int16_t>(9, static_cast<std::int16_t>(comm.rank())));
    on_gpu<std::int16_t> theirs(9);
    rondo::sendrecv(comm, data, 1 - comm.rank(), theirs, 1 - comm.rank());
    rondo::allreduce(comm, data, rondo::max, rondo::native{});
    rondo::broadcast(comm, theirs, 0);
    expect(download(comm, theirs).back() == 1 && download(comm, data).back() == 1);
  };
  on_mpi_gpus(2, body, {.agreement = false});
  on_mpi_gpus(2, body, {.deferred_checks = true});
}

TEST_CASE("one rank's capture of a call over MPI is an error on all", "[mpi]") {
  on_mpi_gpus(3, [](const mpi_gpus& comm) {
    on_gpu<int> data(6);
    if (comm.rank() == 1) cudaStreamBeginCapture(comm.stream(), cudaStreamCaptureModeThreadLocal);
    expect_error<rondo::argument_error>([&] { rondo::allreduce(comm, data, rondo::sum); },
                                        {"the stream of rank 1 is being captured", "cases.cpp:"});
    if (comm.rank() != 1) return;
    cudaGraph_t captured = nullptr;
    expect(cudaStreamEndCapture(comm.stream(), &captured) == cudaSuccess);
    cudaGraphDestroy(captured);
  });
}

TEST_CASE("a stream that belongs to a thread is refused on all ranks", "[mpi]") {
  const auto& world = rondo::mpi::attach(MPI_COMM_WORLD);
  CHECK_NOTHROW(expect_error<rondo::argument_error>(
      [&] { mpi_gpus{world, world.rank() == 0 ? cudaStreamPerThread : nullptr}; },
      {"rank 0", "make a stream"}));
}

TEST_CASE("a timeout names the rank that stays away from a device collective's data", "[mpi]") {
  const auto body = [](const mpi_gpus& comm) {
    on_gpu<float> data(10);
    // With agreement off, the others wait for its data and not for its signature.
    if (comm.rank() == 0) {
      expect_error<rondo::timeout_error>([&] { rondo::allreduce(comm, data, rondo::sum); },
                                         {"for rank 1", "allreduce"});
    }
    raw_barrier(comm);
    expect_error<rondo::timeout_error>([&] { rondo::barrier(comm); }, {"for rank 1"});
  };
  on_mpi_gpus(2, body, {.timeout = 1s, .agreement = false});
}

TEST_CASE("a wait for device data from a rank that has left is an error", "[mpi]") {
  for (const bool is_collective : {false, true}) {
    on_mpi_gpus(2, [&](const mpi_gpus& comm) {
      on_gpu<int> data(6);
      if (comm.rank() == 1) return;
      expect_error<rondo::transport_error>(
          [&] {
            is_collective ? rondo::broadcast(comm, data, 1) : void(rondo::recv(comm, data, 1));
          },
          {"rank 1 has returned early"});
    });
  }
}

TEST_CASE("a device send arrives though its sender has destroyed the communicator", "[mpi]") {
  const auto& world = rondo::mpi::attach(MPI_COMM_WORLD);
  if (world.size() < 2) return test::skip("a test needs more ranks");
  mpi_gpus comm{world};
  auto data = upload(comm, counting(comm.rank(), 600'000));
  if (world.rank() == 0) {
    rondo::send(comm, data, 1);
    comm = {};
  }
  rondo::barrier(world);
  if (world.rank() != 1) return;
  rondo::recv(comm, data, 0);
  CHECK(download(comm, data) == counting(0, 600'000));
}
