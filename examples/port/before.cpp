// PageRank in plain MPI. after.cpp is the same program, ported to rondo.

#include <mpi.h>

#include <vector>

#include "pages.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  const pages::share own{rank, size};
  std::vector<double> score(pages::count, 1.0 / pages::count);
  std::vector<double> inflow(pages::count);
  const pages::stopwatch clock;
  double change = 0;
  for (int step = 0; step < pages::steps; ++step) {
    own.spread(score, inflow);
    MPI_Allreduce(MPI_IN_PLACE, inflow.data(), pages::count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    change = own.update(inflow, score);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0) pages::report("MPI", inflow, change, clock);
  MPI_Finalize();
}
