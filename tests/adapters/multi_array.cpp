#include "adapters/grid_check.hpp"
#include "rondo/adapters/boost_multi_array.hpp"
#include "support/ranks.hpp"

static_assert(rondo::detail::lasting<boost::multi_array_ref<int, 2>> &&
              !rondo::detail::lasting<boost::multi_array<int, 2>>);
static_assert(
    std::is_const_v<rondo::detail::view_of<boost::const_multi_array_ref<int, 2>>::element_type>);

TEST_CASE("Boost's arrays pair up by index, whatever their order and bases") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    using span = boost::multi_array_types::extent_range;
    using range = boost::multi_array_types::index_range;
    boost::multi_array<double, 2> based{boost::extents[span{-1, 2}][span{1, 5}],
                                        boost::fortran_storage_order{}};
    test::check_sum(comm, based, [&](int i, int j) -> double& { return based[i - 1][j + 1]; });

    const std::array<std::size_t, 2> order{1, 0};
    const std::array ascending{false, true};
    std::vector<double> memory(12);
    boost::multi_array_ref<double, 2> upside_down{
        memory.data(), boost::extents[3][4],
        boost::general_storage_order<2>{order.begin(), ascending.begin()}};
    test::check_sum(comm, upside_down, [&](int i, int j) -> double& { return upside_down[i][j]; });

    boost::multi_array<double, 3> cube{boost::extents[6][3][4]};
    test::check_sum(comm, cube[2], [&](int i, int j) -> double& { return cube[2][i][j]; });
    test::check_sum(comm, cube[boost::indices[range{1, 6, 2}][1][range{}]],
                    [&](int i, int j) -> double& { return cube[1 + 2 * i][1][j]; });
    test::expect(cube[0][1][0] == 0 && cube[1][0][3] == 0, "a write outside the view");
  });
}
