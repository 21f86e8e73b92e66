#include "rondo/adapters/kokkos.hpp"
#include "adapters/grid_check.hpp"
#include "support/ranks.hpp"

static_assert(!rondo::detail::lasting<Kokkos::View<double*, Kokkos::HostSpace>>);
static_assert(
    rondo::detail::lasting<Kokkos::View<double*, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>>);

TEST_CASE("Kokkos views pair up by index, in every layout") {
  const Kokkos::ScopeGuard kokkos;
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    const auto check = [&](const auto& data) {
      test::check_sum(comm, data, [&](int i, int j) -> double& { return data(i, j); });
    };
    check(Kokkos::View<double**, Kokkos::LayoutLeft, Kokkos::HostSpace>{"left", 3, 4});
    check(Kokkos::View<double* [4], Kokkos::LayoutRight, Kokkos::HostSpace>{"right", 3});
    check(Kokkos::View<double**, Kokkos::LayoutStride, Kokkos::HostSpace>{
        "strides", Kokkos::LayoutStride{3, 2, 4, 7}});
    const Kokkos::View<double***, Kokkos::HostSpace> cube{"cube", 5, 2, 4};
    check(Kokkos::subview(cube, std::pair{1, 4}, 1, Kokkos::ALL));
    test::expect(cube(0, 1, 0) == 0 && cube(1, 0, 3) == 0, "a write outside the subview");

    const Kokkos::View<int, Kokkos::HostSpace> one{"one"};
    one() = comm.rank();
    const Kokkos::View<int*, Kokkos::HostSpace> all{"all", test::to_size(comm.size())};
    rondo::allgather(comm, Kokkos::View<const int, Kokkos::HostSpace>{one}, all);
    test::expect(all(1) == 1 && all(comm.size() - 1) == comm.size() - 1);
  });
}
