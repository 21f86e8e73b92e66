// What bench/compile_time compiles. with_rondo.cpp does the same work.
#include <functional>
#include <vector>

#include <boost/mpi.hpp>

namespace mpi = boost::mpi;

#ifdef FIFTY_CALLS
#include "ten_types.hpp"

template <class T>
void five_calls(const mpi::communicator& comm, std::vector<T>& in) {
  std::vector<T> out(in.size());
  std::vector<T> all(in.size() * static_cast<std::size_t>(comm.size()));
  const auto count = static_cast<int>(in.size());
  mpi::all_reduce(comm, in.data(), count, out.data(), std::plus<T>{});
  mpi::all_reduce(comm, out.data(), count, in.data(), mpi::maximum<T>{});
  mpi::reduce(comm, in.data(), count, out.data(), mpi::minimum<T>{}, 0);
  mpi::broadcast(comm, out.data(), count, 0);
  mpi::all_gather(comm, out.data(), count, all.data());
}

void work(const mpi::communicator& comm, ten_vectors& data) {
  std::apply([&](auto&... each) { (five_calls(comm, each), ...); }, data);
}
using data_type = ten_vectors;
#else
void work(const mpi::communicator& comm, std::vector<float>& in) {
  std::vector<float> out(in.size());
  mpi::all_reduce(comm, in.data(), static_cast<int>(in.size()), out.data(), std::plus<float>{});
}
using data_type = std::vector<float>;
#endif

#ifdef WHOLE_PROGRAM
int main(int argc, char** argv) {
  const mpi::environment env{argc, argv};
  const mpi::communicator comm;
  data_type data;
  work(comm, data);
}
#endif
