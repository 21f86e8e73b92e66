// Runs the GPU cases with the tag [any], and those of this folder, on device data over MPI.

#include "gpu/over_mpi/world.hpp"

#include <iostream>

#include "support/session.hpp"

void test::on_mpi_gpus(int size, const std::function<void(const mpi_gpus&)>& body,
                       const rondo::options& settings) {
  const auto& world = rondo::mpi::attach(MPI_COMM_WORLD);
  if (size > world.size()) return skip("a test needs more ranks");
  try {
    if (const auto host = world.split(world.rank() < size ? 0 : rondo::no_color)) {
      const stream own;
      const mpi_gpus comm{
          host, own,
          options_for(size % 2 == 0 ? placement::machine : placement::network, settings)};
      // A rank that makes it fail at once would otherwise fail a slower rank's constructor.
      rondo::barrier(host);
      body(comm);
      SUCCEED();
    }
    rondo::barrier(world);
  } catch (const std::exception& failure) {
    // The other ranks may be waiting for this one, so the run cannot go on.
    std::cerr << size << " ranks: " << failure.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

/// Each case runs on the most ranks that it asks for and the job has. Unless the run is thinned,
/// it runs on the smaller numbers too.
void test::on_any_gpus(const std::vector<int>& sizes,
                       const std::function<void(const any_gpus&)>& body) {
  const int ranks = rondo::mpi::attach(MPI_COMM_WORLD).size();
  int most = sizes.front();
  for (const int size : sizes) most = size <= ranks ? size : most;
  for (const int size : sizes) {
    if (size > most || (size < most && setting("TEST_THINNING", 1) > 1)) continue;
    on_mpi_gpus(size, [&](const mpi_gpus& comm) { body({&engine_of(comm), placement::machine}); });
  }
}

void test::on_gpus(const std::vector<int>& /*sizes*/,
                   const std::function<void(const gpus&)>& /*body*/,
                   const rondo::options& /*settings*/) {
  skip("a test needs NCCL: name the tags [any] and [mpi] to leave it out");
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test
  const rondo::mpi::environment env{argc, argv, MPI_THREAD_MULTIPLE};
  const auto& world = rondo::mpi::attach(MPI_COMM_WORLD);
  if (rondo::allreduce(world, rondo::gpu_count(), rondo::min) == 0) {
    if (world.rank() == 0) std::cout << "there is no GPU on this machine, so no test has run\n";
    return test::skipped;
  }
  rondo::mpi::pick_gpu(world);
  return test::run_session(argc, argv);
}
