// Links only if Boost.MPI was built for this MPI: MPI_Comm is an int in MPICH and a pointer in Open
// MPI, and its type is part of the constructor's symbol.

#include <boost/mpi/communicator.hpp>

int main() { return boost::mpi::communicator{MPI_COMM_WORLD, boost::mpi::comm_attach}.rank(); }
