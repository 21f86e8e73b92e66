#include "batch_norm_cases.hpp"
#include "helper_cases.hpp"

TEST_CASE("batch norm's statistics are those of all ranks' samples") {
  test::on_ranks({1, 3}, test::state::all_batch_norm_cases<rondo::host_space>);
}

TEST_CASE("a batch shuffle moves whole rows between ranks, and back") {
  test::on_ranks(test::some_sizes, test::state::shuffle_and_undo<rondo::host_space>);
}

TEST_CASE("the check of the replicas names the tensor and the rank") {
  test::on_ranks(test::some_sizes, test::state::replicas_are_compared<rondo::host_space>);
}

TEST_CASE("the gradient of each collective is its adjoint") {
  test::on_ranks(test::some_sizes, test::state::all_adjoint_cases<rondo::host_space>);
}
