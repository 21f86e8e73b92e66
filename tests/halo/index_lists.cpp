#include <random>
#include <thread>

#include "rondo/halo.hpp"
#include "support/ranks.hpp"

using test::communicator;
using test::expect;
using test::to_size;

TEST_CASE("index lists fill a sparse matrix's ghosts, and add them back") {
  test::on_ranks(test::some_sizes, [](const communicator& comm) {
    // Rank r owns 7r + 4 rows, but for rank 1, which owns none. Some rows are wanted twice.
    const auto owned_by = [](int rank) { return rank == 1 ? 0 : 7 * rank + 4; };
    int first = 0;
    int rows = 0;
    for (int rank = 0; rank < comm.size(); rows += owned_by(rank++))
      first = rank == comm.rank() ? rows : first;
    std::vector<int> wanted;
    std::vector<int> copies(to_size(rows), 1);
    std::mt19937 random{7};
    for (int i = 0; i < 20 * comm.size(); ++i) {
      const auto row = random() % to_size(rows);
      ++copies[row];
      if (i % comm.size() == comm.rank()) wanted.push_back(static_cast<int>(row));
    }

    const int owned = owned_by(comm.rank());
    const auto lists = rondo::find_index_lists(comm, owned, wanted);
    std::vector<double> model(to_size(owned) + wanted.size());
    std::vector<double> x = model;
    rondo::tensor<int, 2> pairs{x.size(), 2};
    for (int row = 0; row < owned; ++row) x[to_size(row)] = pairs(row, 1) = first + row;
    rondo::halo{comm, lists, rondo::fields(model, pairs)}.run(x, pairs);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      expect(x[to_size(owned) + i] == wanted[i] && pairs(to_size(owned) + i, 1) == wanted[i]);
    }

    rondo::reverse_halo back{comm, lists, model};
    back.start(x);
    while (!back.test()) std::this_thread::yield();
    back.wait();
    for (int row = 0; row < owned; ++row)
      expect(x[to_size(row)] == copies[to_size(first + row)] * (first + row));
  });
}

TEST_CASE("index lists that are wrong, or do not pair up, are refused on all ranks") {
  test::on_ranks({2}, [](const communicator& comm) {
    const bool odd = comm.rank() == 1;
    std::vector<double> x(4);
    const auto make = [&](const std::vector<std::int64_t>& receive) {
      const std::array lists{rondo::index_list{
          1 - comm.rank(), {0, 1}, odd ? receive : std::vector<std::int64_t>{2, 3}}};
      static_cast<void>(rondo::halo{comm, lists, x});
    };
    test::expect_error<rondo::mismatch_error>(
        [&] { make({2}); }, {"rank 1", "8 bytes) from rank 0", "index_lists.cpp:"});
    test::expect_error<rondo::argument_error>([&] { make({2, 4}); },
                                              {"has row 4, but field 1 has 4 rows"});
    test::expect_error<rondo::argument_error>([&] { make({2, 2}); }, {"row 2 is received twice"});
    test::expect_error<rondo::argument_error>(
        [&] { rondo::find_index_lists(comm, 2, {odd ? 4 : 3}); },
        {"rank 1", "wants row 4, but there are 4"});
  });
}
