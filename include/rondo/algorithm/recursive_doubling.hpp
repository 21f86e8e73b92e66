#pragma once

// Recursive doubling: in round k each rank exchanges all that it knows with the rank 2^k away, so
// what it knows doubles. That takes log2(P) rounds, the least possible, and two more where P is no
// power of two. A rank sends n bytes a round in allreduce and the scans, and n in all in allgather.

#include <string_view>

#include "rondo/algorithm/algorithm.hpp"
#include "rondo/algorithm/hypercube.hpp"
#include "rondo/algorithm/schedule.hpp"

namespace rondo::detail::schedules {

struct doubling_allreduce {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) {
    return {.rounds = hypercube{size}.dimensions + 2, .planes = 2};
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
    partner < at.rank ? out.combine(to, scratch(1), mine) : out.combine(to, mine, scratch(1));
  }
};

struct doubling_allgather {
  static constexpr outline plan(int size) {
    return {.rounds = hypercube{size}.dimensions + 2, .blocks = size, .batch = size};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    const int dimension = at.round - 1;
    if (dimension < 0) {
      if (cube.is_guest) return out.send(at.rank - 1, input(at.rank));
      if (cube.has_guest) out.recv(at.rank + 1, output(at.rank + 1));
      return out.copy(output(at.rank), input(at.rank));
    }
    if (dimension == cube.dimensions) return cube.send_off_guests(at.rank, at.size, out);
    if (cube.is_guest) return;

    const int partner = cube.partner(dimension);
    out.send(partner, cube.ranks_around(cube.corner, dimension, output()));
    out.recv(partner, cube.ranks_around(cube.corner ^ (1 << dimension), dimension, output()));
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
  using allgather = detail::schedules::doubling_allgather;
  using inclusive_scan = detail::schedules::doubling_scan<true>;
  using exclusive_scan = detail::schedules::doubling_scan<false>;
};

}  // namespace rondo
