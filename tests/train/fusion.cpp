#include "train/fusion_cases.hpp"
#include "train/sparse_cases.hpp"

TEST_CASE("a grouped allreduce scales before and after") {
  test::on_ranks(test::some_sizes, test::gradients::grouped_allreduce_scales<rondo::host_space>);
}

TEST_CASE("one broadcast carries mixed types and layouts") {
  test::on_ranks(test::some_sizes, test::gradients::start_up_mixes_types<rondo::host_space>);
}

TEST_CASE("a grouped allgather takes uneven rows") {
  test::on_ranks(test::some_sizes,
                 test::gradients::grouped_allgather_takes_uneven_rows<rondo::host_space>);
}

TEST_CASE("grouped calls name the entry that is bad or differs") {
  test::on_ranks(test::some_sizes, test::gradients::groups_refuse_bad_lists<rondo::host_space>);
}

TEST_CASE("sparse rows are merged by index") {
  test::on_ranks(test::some_sizes, test::gradients::sparse_rows_are_merged<rondo::host_space>);
}

TEST_CASE("sparse rows are checked") {
  test::on_ranks(test::some_sizes, test::gradients::sparse_rows_are_checked<rondo::host_space>);
}
