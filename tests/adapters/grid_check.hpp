#pragma once

// One check for every library's arrays, through that library's own indexing.

#include <concepts>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "rondo/collectives.hpp"

namespace test {

/// Sums a 3 × 4 array in place. Odd ranks pass plain row-major memory, so a wrong layout shows.
template <rondo::communicator Comm, rondo::tensor_like Array, std::invocable<int, int> At>
void check_sum(const Comm& comm, Array&& array, const At& at,
               std::source_location where = std::source_location::current()) {
  const auto require = [&](bool holds, const char* what) {
    if (!holds)
      throw std::logic_error{rondo::detail::text(where.file_name(), ":", where.line(), ": ", what)};
  };
  std::vector<double> memory(12);
  const auto plain = rondo::view(memory.data(), {3, 4});
  for (int cell = 0; cell < 12; ++cell)
    at(cell / 4, cell % 4) = plain(cell / 4, cell % 4) = 100 * comm.rank() + cell;
  require(rondo::view(array).data() == &at(0, 0), "the view is of other memory");

  const bool passes_array = comm.rank() % 2 == 0;
  if (passes_array) {
    rondo::allreduce(comm, std::forward<Array>(array), rondo::sum);
  } else {
    rondo::allreduce(comm, plain, rondo::sum);
  }
  for (int cell = 0; cell < 12; ++cell) {
    const double got = passes_array ? at(cell / 4, cell % 4) : plain(cell / 4, cell % 4);
    require(got == comm.size() * (50 * (comm.size() - 1) + cell), "a wrong sum");
  }
}

}  // namespace test
