// A user's program that needs no MPI. It prints rondo's version, and a sum.

#include <iostream>
#include <rondo/rondo.hpp>

int main() {  // NOLINT(bugprone-exception-escape): that fails the test
  rondo::threads::run(3, [](auto& comm) {
    const int sum = rondo::allreduce(comm, comm.rank(), rondo::sum);
    if (comm.rank() != 0) return;
    std::cout << RONDO_VERSION / 10000 << '.' << RONDO_VERSION / 100 % 100 << '.'
              << RONDO_VERSION % 100 << ' ' << sum << '\n';
  });
}
