// One library's mdspan in each of its layouts. The build names the library, in MDSPAN_*.

#include <array>
#include MDSPAN_HEADER

#include "adapters/grid_check.hpp"
#include "support/ranks.hpp"

namespace {

namespace md = MDSPAN_SPACE;
using any_extents = md::dextents<int, 2>;

template <class Mapping>
  requires(Mapping::is_always_strided())
void check_layout(const test::communicator& comm, const Mapping& mapping) {
  std::vector<double> memory(64);
  const md::mdspan<double, typename Mapping::extents_type, typename Mapping::layout_type> grid{
      memory.data(), mapping};
  test::check_sum(comm, grid,
                  [&](int i, int j) -> double& { return memory.data()[mapping(i, j)]; });
}

struct doubling_accessor : md::default_accessor<double> {
  using offset_policy = doubling_accessor;
  using reference = double;
  static double access(const double* first, std::size_t at) { return 2 * first[at]; }
};
static_assert(
    !rondo::tensor_like<md::mdspan<double, any_extents, md::layout_right, doubling_accessor>>);

}  // namespace

TEST_CASE("an mdspan pairs up by index, in every layout") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    const any_extents extents{3, 4};
    check_layout(comm, md::layout_right::mapping<any_extents>{extents});
    check_layout(comm, md::layout_left::mapping<any_extents>{extents});
    check_layout(comm, md::layout_left::mapping<md::extents<std::size_t, 3, 4>>{});
    check_layout(comm, md::layout_stride::mapping<any_extents>{extents, MDSPAN_ARRAY{2, 9}});
  });
}

TEST_CASE("an mdspan may be a temporary, hold constants, or have no axes") {
  test::on_ranks({3}, [](const test::communicator& comm) {
    const std::array own{comm.rank(), 1};
    std::array<int, 2> sums{};
    rondo::allreduce(comm, md::mdspan<const int, md::extents<int, 2>>{own.data()},
                     md::mdspan<int, md::dextents<int, 1>>{sums.data(), 2}, rondo::sum);
    test::expect(sums == std::array{3, 3});
    rondo::allreduce(comm, md::mdspan<int, md::extents<int>>{sums.data()}, rondo::sum);
    test::expect(sums == std::array{9, 3});
  });
}
