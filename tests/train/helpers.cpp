#include <bit>

#include "batch_norm_cases.hpp"
#include "helper_cases.hpp"
#include "rondo/train/learning_rate.hpp"
#include "rondo/train/metrics.hpp"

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

namespace test::state {
namespace {

TEST_CASE("the learning rate warms up to its scaled value") {
  const train::learning_rate rate{.base = 0.5, .ranks = 9, .warmup = 4};
  CHECK(rate.at(0) == 0.5);
  CHECK(rate.at(1) == 1.5);
  CHECK(rate.at(4) == 4.5);
  CHECK(rate.at(99) == 4.5);
  CHECK(train::learning_rate{0.5, 9, 0, train::rate_scaling::square_root}.at(0) == 1.5);
  CHECK_THROWS_AS(rate.at(-1), rondo::argument_error);
  CHECK_THROWS_AS((train::learning_rate{.base = 1, .ranks = 0}.at(0)), rondo::argument_error);
}

TEST_CASE("metrics weigh each rank by its samples") {
  on_ranks({2, 3}, [](const communicator& comm) {
    train::metrics seen;
    if (comm.rank() == 0) seen["loss"].add((1 + 2 + 3) / 3.0, 3);
    if (comm.rank() == 1) {
      seen["loss"].add(10);
      seen["loss"].add(std::bit_cast<double>(~std::uint64_t{0}), 0);
      seen["rare"].add(7, 2);
    }
    train::metrics all = seen.over_ranks(comm);
    expect(all["loss"].value() == 4 && all["loss"].weight() == 4 && all["rare"].value() == 7);
    expect(seen["loss"].over_ranks(comm).value() == 4);
    if (comm.rank() == 1) seen["rare"].add(1, -1);
    expect_error<rondo::argument_error>([&] { static_cast<void>(seen.over_ranks(comm)); },
                                        {"\"rare\"", "negative"});
  });
}

}  // namespace
}  // namespace test::state
