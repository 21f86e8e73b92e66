// What only the stand-in can bring about, or count.

#include <standin.hpp>

#include "gpu/over_mpi/world.hpp"

TEST_CASE("a call that CUDA refuses on one rank is an error on all, over MPI", "[mpi]") {
  // The mock makes copies of its own, and one of those might come first.
  const char* const with_copy = test::mock.is_linked ? "cudaEventRecord" : "cudaMemcpyAsync";
  for (const char* const function : {with_copy, "cudaEventQuery", "cudaLaunchKernelEx"}) {
    test::on_mpi_gpus(3, [&](const test::mpi_gpus& comm) {
      test::on_gpu<float> data(10);
      if (comm.rank() == 2) standin::fail_next(function, cudaErrorLaunchFailure);
      const auto work = [&] {
        rondo::allreduce(comm, data, rondo::sum, rondo::ring{});
        rondo::barrier(comm);
      };
      test::expect_error<rondo::transport_error>(work, {"on rank 2", "has failed"});
    });
  }
}

TEST_CASE("a timeout over MPI says which rank's stream is held up", "[mpi]") {
  const auto body = [](const test::mpi_gpus& comm) {
    test::on_gpu<float> data(10);
    if (comm.rank() == 1) standin::hold(comm.stream());
    test::expect_error<rondo::timeout_error>([&] { rondo::allreduce(comm, data, rondo::sum); },
                                             {"rank 1", "behind other work on its stream"});
    if (comm.rank() == 1) standin::release(comm.stream());
  };
  test::on_mpi_gpus(2, body, {.timeout = std::chrono::seconds{1}});
}

TEST_CASE("bounce buffers are reused and freed, and no call blocks in CUDA", "[mpi]") {
  const standin::resources before = standin::live();
  test::on_mpi_gpus(2, [](const test::mpi_gpus& comm) {
    auto data = test::upload(comm, std::vector(1000, 1));
    const standin::counts first = standin::counters();
    for (int step = 0; step < 30; ++step) {
      rondo::allreduce(comm, data, rondo::max);
      comm.synchronize();
    }
    const standin::counts last = standin::counters();
    test::expect(last.allocations - first.allocations <= 6);
    test::expect(test::mock.is_linked || last.blocking_calls == first.blocking_calls);
  });
  CHECK(standin::live() == before);
}
