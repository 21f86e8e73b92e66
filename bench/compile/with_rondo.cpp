// What bench/compile_time compiles. with_boost.cpp does the same work.
#include <vector>

#include <rondo/mpi.hpp>

#ifdef FIFTY_CALLS
#include "ten_types.hpp"

template <class T>
void five_calls(const rondo::mpi::communicator& comm, std::vector<T>& in) {
  std::vector<T> out(in.size());
  std::vector<T> all(in.size() * static_cast<std::size_t>(comm.size()));
  rondo::allreduce(comm, in, out, rondo::sum);
  rondo::allreduce(comm, out, in, rondo::max);
  rondo::reduce(comm, in, out, rondo::min, 0);
  rondo::broadcast(comm, out, 0);
  rondo::allgather(comm, out, all);
}

void work(const rondo::mpi::communicator& comm, ten_vectors& data) {
  std::apply([&](auto&... each) { (five_calls(comm, each), ...); }, data);
}
using data_type = ten_vectors;
#else
void work(const rondo::mpi::communicator& comm, std::vector<float>& in) {
  std::vector<float> out(in.size());
  rondo::allreduce(comm, in, out, rondo::sum);
}
using data_type = std::vector<float>;
#endif

#ifdef WHOLE_PROGRAM
int main(int argc, char** argv) {
  const rondo::mpi::environment env{argc, argv};
  const rondo::mpi::communicator comm{MPI_COMM_WORLD};
  data_type data;
  work(comm, data);
}
#endif
