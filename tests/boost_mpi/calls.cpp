// Boost.MPI's communicators and operators, with Boost.MPI's own results as the reference.

#include <boost/mpi/cartesian_communicator.hpp>
#include <boost/mpi/collectives.hpp>
#include <numeric>

#include "rondo/boost_mpi.hpp"
#include "rondo/halo.hpp"
#include "rondo/train.hpp"
#include "support/ranks.hpp"

namespace {

namespace mpi = boost::mpi;

/// Appends the second number's one digit or more to the first, so order shows.
struct append_digits {
  int operator()(int left, int right) const {
    for (int rest = right; rest > 0; rest /= 10) left *= 10;
    return left + right;
  }
};

struct common_divisor {
  int operator()(int left, int right) const { return std::gcd(left, right); }
};

template <rondo::reduction<int> Op>
void compare_reductions(const mpi::communicator& world, Op op, const std::vector<int>& own) {
  const int count = static_cast<int>(own.size());
  std::vector<int> ours(own.size());
  std::vector<int> theirs(own.size());
  rondo::allreduce(world, own, ours, op);
  mpi::all_reduce(world, own.data(), count, theirs.data(), op);
  CHECK(ours == theirs);
  CHECK(rondo::inclusive_scan(world, own.back(), op) == mpi::scan(world, own.back(), op));
}

}  // namespace

template <>
struct boost::mpi::is_commutative<common_divisor, int> : boost::mpl::true_ {};

static_assert(rondo::detail::commutes<common_divisor, int>() &&
              !rondo::detail::commutes<append_digits, int>());
static_assert(rondo::detail::commutes<mpi::logical_xor<int>, int>() &&
              !rondo::reduction<mpi::maximum<int>, float>);

TEST_CASE("Boost's operators give Boost's results") {
  const mpi::communicator world;
  std::vector<int> own(67);
  for (std::size_t i = 0; i < own.size(); ++i)
    own[i] = (static_cast<int>(i * i) * (world.rank() + 3) + world.rank()) % 23 - 4;
  compare_reductions(world, mpi::maximum<int>{}, own);
  compare_reductions(world, mpi::minimum<int>{}, own);
  compare_reductions(world, mpi::bitwise_and<int>{}, own);
  compare_reductions(world, mpi::bitwise_or<int>{}, own);
  compare_reductions(world, mpi::bitwise_xor<int>{}, own);
  compare_reductions(world, std::plus<int>{}, own);
  compare_reductions(world, append_digits{}, {world.rank() + 1});
  own.back() = world.rank() % 2;  // A scan's first rank keeps its input, which must be 0 or 1 too.
  compare_reductions(world, mpi::logical_xor<int>{}, own);

  // The ring reorders ranks, so this compiles only because of is_commutative.
  const int multiple = 6 * (world.rank() + 2);
  CHECK(rondo::allreduce(world, multiple, common_divisor{}, rondo::ring{}) ==
        mpi::all_reduce(world, multiple, common_divisor{}));
}

TEST_CASE("a Boost communicator stands wherever rondo's can") {
  const mpi::communicator world;
  const mpi::communicator half = world.split(world.rank() % 2);
  std::vector<int> ours(test::to_size(half.size()));
  std::vector<int> theirs;
  const int number = world.rank();
  rondo::iallgather(half, number, ours).wait();
  mpi::all_gather(half, world.rank(), theirs);
  CHECK(ours == theirs);
  rondo::barrier(half);
  CHECK(&engine_of(rondo::mpi::attach(half)) ==
        &engine_of(rondo::host_side{mpi::communicator{half}}));

  const mpi::cartesian_communicator circle{world, mpi::cartesian_topology{{{world.size(), true}}}};
  const auto [left, right] = circle.shifted_ranks(0, 1);
  int own = circle.rank();
  int got = -1;
  rondo::exchange{circle, {rondo::send_to(right, own), rondo::recv_from(left, got)}}.run();
  CHECK(got == left);

  const rondo::grid<1> grid{world, {world.size()}, {.periodic = {true}}};
  std::vector<int> cells{-1, world.rank(), -1};
  rondo::halo{world, rondo::patch{grid, 1}, cells}.run(cells);
  CHECK(cells[2] == (world.rank() + 1) % world.size());

  rondo::shared_buffer<double> shared{world, 3};
  shared[0] = 1;
  CHECK(rondo::exact_sum(world, shared) == world.size());
  CHECK(rondo::train::pipeline_grid{world, world.size()}.stage() == world.rank());
  rondo::train::check_replicas(world, "shared", shared);
  CHECK_THROWS_AS(rondo::barrier(mpi::communicator{MPI_COMM_NULL, mpi::comm_attach}),
                  rondo::argument_error);
}

TEST_CASE("rondo's communicators go back to Boost") {
  const auto& world = rondo::mpi::attach(MPI_COMM_WORLD);
  const auto pair = world.subset({1, 0});
  const mpi::communicator back = rondo::mpi::to_boost(pair);
  REQUIRE(static_cast<bool>(back) == (world.rank() < 2));
  if (!back) return;
  CHECK(back.rank() == 1 - world.rank());
  CHECK(mpi::all_reduce(back, world.rank() + 5, std::plus<int>{}) == 11);
  CHECK(rondo::allreduce(back, world.rank() + 5, rondo::sum) == 11);
}

TEST_CASE("rondo leaves Boost's messages alone") {
  const mpi::communicator world;
  std::string word;
  mpi::request coming = world.irecv(mpi::any_source, mpi::any_tag, word);
  int got = -1;
  const int next = (world.rank() + 1) % world.size();
  rondo::sendrecv(world, next, next, got, rondo::any_source);
  CHECK((got == world.rank() && !coming.test()));
  rondo::barrier(world);
  world.send(next, 0, std::string{"mine"});
  coming.wait();
  CHECK(word == "mine");
}
