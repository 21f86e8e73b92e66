#pragma once

// Recursive doubling: in round k each rank exchanges all that it knows with the rank 2^k away, so
// what it knows doubles. That takes log2(P) rounds, the least possible, and two more where P is no
// power of two. A rank sends n bytes a round in allreduce and the scans, n/2 a round in all-to-all,
// and n in all in allgather and reduce-scatter. Broadcast and reduce use only the exchanges that
// lead from or to the root.

#include <string_view>

#include "rondo/algorithm/algorithm.hpp"
#include "rondo/algorithm/hypercube.hpp"
#include "rondo/algorithm/hypercube_parts.hpp"
#include "rondo/algorithm/schedule.hpp"

namespace rondo::detail::schedules {

struct doubling_allreduce : rider<1> {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) {
    return {.rounds = hypercube{size}.rounds(), .planes = 2};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    const int dimension = at.round - 1;
    if (dimension < 0) {
      return at.size == 1 ? out.copy(output(), input()) : cube.take_in_guests(at.rank, 1, out);
    }
    if (dimension == cube.dimensions) return cube.send_off_guests(at.rank, 1, out);
    if (cube.is_guest) return;

    const int partner = cube.partner(dimension);
    const blocks mine = dimension > 0 || cube.has_guest ? scratch(0) : input();
    const blocks to = dimension == cube.dimensions - 1 ? output() : scratch(0);
    out.send(partner, mine);
    out.recv(partner, scratch(1));
    combine_in_order(to, mine, scratch(1), partner < at.rank, out);
  }
};

struct doubling_reduce : rider<1> {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) { return doubling_allreduce::plan(size); }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    const int dimension = at.round - 1;
    if (dimension < 0) return cube.take_in_guests(at.rank, 1, out);
    if (dimension == cube.dimensions) return cube.hand_to_root(at, scratch(0), 1, out);
    if (cube.is_guest) return;

    const int partner = cube.partner(dimension);
    const int apart = cube.from_root(at) % (2 << dimension);
    const blocks mine = dimension > 0 || cube.has_guest ? scratch(0) : input();
    if (apart == 1 << dimension) out.send(partner, mine);
    if (apart != 0) return;
    out.recv(partner, scratch(1));
    combine_in_order(scratch(0), mine, scratch(1), partner < at.rank, out);
  }
};

struct doubling_broadcast : rider<1> {
  static constexpr outline plan(int size) {
    return {.rounds = hypercube{size}.rounds(), .planes = 1};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    const int dimension = at.round - 1;
    if (dimension < 0) return cube.take_from_root(at, 1, out);
    if (dimension == cube.dimensions) return cube.send_off_guests(at, 1, out);
    if (cube.is_guest) return;

    const bool last = dimension == cube.dimensions - 1;
    const int apart = cube.from_root(at) >> dimension;
    if (apart == 1) out.recv(cube.partner(dimension), last ? output() : scratch(0));
    if (apart != 0) return;
    out.send(cube.partner(dimension), at.rank == at.root ? output() : scratch(0));
    if (last && at.rank != at.root) out.copy(output(), scratch(0));
  }
};

/// Data moves only towards higher ranks, so a scan needs no hypercube.
template <bool Inclusive>
struct doubling_scan {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) {
    return {.rounds = doublings(size) + 1, .planes = Inclusive ? 2 : 3};
  }

  static void round(const position& at, steps& out) {
    const blocks through = at.round > 0 && at.rank > 0 ? scratch(0) : input();
    const blocks arriving = scratch(1);
    const blocks before = scratch(2);
    const int distance = 1 << at.round;
    if (distance >= at.size) {
      if (Inclusive || at.rank > 0) out.copy(output(), Inclusive ? through : before);
      return;
    }
    if (at.rank + distance < at.size) out.send(at.rank + distance, through);
    if (at.rank < distance) return;
    out.recv(at.rank - distance, arriving);
    out.combine(scratch(0), arriving, through);
    if (Inclusive) return;
    at.round == 0 ? out.copy(before, arriving) : out.combine(before, arriving, before);
  }
};

}  // namespace rondo::detail::schedules

namespace rondo {

/// The fewest rounds: for small data. It keeps rank order.
struct recursive_doubling {
  static constexpr std::string_view name = "recursive_doubling";

  using allreduce = detail::schedules::doubling_allreduce;
  using reduce = detail::schedules::doubling_reduce;
  using broadcast = detail::schedules::doubling_broadcast;
  using allgather = detail::schedules::cube_allgather<1>;
  using reduce_scatter = detail::schedules::cube_reduce_scatter<1>;
  using alltoall = detail::schedules::cube_alltoall<1>;
  using inclusive_scan = detail::schedules::doubling_scan<true>;
  using exclusive_scan = detail::schedules::doubling_scan<false>;
};

}  // namespace rondo
