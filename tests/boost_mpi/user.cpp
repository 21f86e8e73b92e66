// A user's program, for CMake's rondo::boost_mpi.

#include <boost/mpi/environment.hpp>
#include <rondo/boost_mpi.hpp>
#include <string>

int main() {  // NOLINT(bugprone-exception-escape): that fails the test
  const boost::mpi::environment environment;
  const boost::mpi::communicator world;
  std::string words = world.rank() == 1 ? "from rank 1" : "";
  rondo::broadcast_object(world, words, 1);
  return words == "from rank 1" ? 0 : 1;
}
