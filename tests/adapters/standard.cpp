// What needs no adapter.

#include <valarray>

#include "adapters/grid_check.hpp"
#include "support/ranks.hpp"

TEST_CASE("C arrays and valarrays are data") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    double grid[3][4];
    test::check_sum(comm, grid, [&](int i, int j) -> double& { return grid[i][j]; });

    std::valarray<int> numbers{comm.rank(), 1, 2};
    rondo::allreduce(comm, numbers, rondo::max);
    test::expect(numbers[0] == comm.size() - 1 && numbers[2] == 2 &&
                 rondo::view(numbers).data() == &numbers[0]);
    std::valarray<bool> flags(false, test::to_size(comm.size()));
    rondo::allgather(comm, comm.rank() == 1, flags);
    test::expect(!flags[0] && flags[1]);
    std::valarray<int> empty;
    rondo::broadcast(comm, empty, 0);
  });
}

TEST_CASE("device_view keeps the shape of any array") {
  int grid[3][4]{};
  const auto seen = rondo::device_view(grid);
  static_assert(
      std::same_as<decltype(seen), const rondo::tensor_view<int, 2, rondo::device_space>>);
  CHECK((seen.data() == &grid[0][0] && seen.extent(0) == 3 && seen.stride(0) == 4));
}
