// before.cpp, ported to rondo. MPI's start and end stay as they were.

#include <mpi.h>

#include <vector>

#include <rondo/mpi.hpp>

#include "pages.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): that ends the job, as MPI's errors do
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const auto& comm = rondo::mpi::attach(MPI_COMM_WORLD);

  const pages::share own{comm.rank(), comm.size()};
  std::vector<double> score(pages::count, 1.0 / pages::count);
  std::vector<double> inflow(pages::count);
  const pages::stopwatch clock;
  double change = 0;
  for (int step = 0; step < pages::steps; ++step) {
    own.spread(score, inflow);
    rondo::allreduce(comm, inflow, rondo::sum);
    change = rondo::allreduce(comm, own.update(inflow, score), rondo::max);
  }
  if (comm.rank() == 0) pages::report("rondo", inflow, change, clock);
  MPI_Finalize();
}
