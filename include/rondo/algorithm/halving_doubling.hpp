#pragma once

// Halving and doubling (Rabenseifner, 2004). In each round of the halving, partners swap halves of
// what they are responsible for and each reduces the half that it keeps. After log2(P) rounds every
// rank holds one complete block, and the doubling retraces those steps to share them. A rank sends
// the ring's 2n(P - 1)/P bytes in 2 log2(P) rounds, and n more each way if it has a guest.

#include <algorithm>
#include <string_view>

#include "rondo/algorithm/hypercube.hpp"
#include "rondo/algorithm/schedule.hpp"

namespace rondo::detail::schedules {

/// The nearest partners meet first, which keeps rank order.
struct halving_allreduce {
  static constexpr bool ordered = true;
  static constexpr outline plan(int size) {
    const hypercube cube{size};
    const int width = cube.guests > 0 ? cube.corners : std::max(cube.corners / 2, 1);
    return {2 * cube.dimensions + 2, cube.corners, cube.corners, 2, width};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    if (at.round == 0) {
      return at.size == 1 ? out.copy(output(), input())
                          : cube.take_in_guests(at.rank, cube.corners, out);
    }
    if (at.round > 2 * cube.dimensions) return cube.send_off_guests(at.rank, cube.corners, out);
    if (cube.is_guest) return;

    const bool halving = at.round <= cube.dimensions;
    const int dimension = halving ? at.round - 1 : 2 * cube.dimensions - at.round;
    const int partner = cube.partner(dimension);
    const int count = cube.corners >> (dimension + 1);
    int kept = 0;  // Bit d of the corner chose the lower or the upper half in dimension d.
    for (int d = 0; d <= dimension; ++d)
      kept += ((cube.corner >> d) & 1) * (cube.corners >> (d + 1));
    const int given = kept ^ count;
    if (!halving) {
      out.send(partner, output(kept, count));
      return out.recv(partner, output(given, count));
    }
    const auto mine = [&](int first) {
      return dimension > 0 || cube.has_guest ? scratch(0, first, count) : input(first, count);
    };
    const blocks theirs = scratch(1, kept, count);
    const blocks to = count == 1 ? output(kept) : scratch(0, kept, count);
    out.send(partner, mine(given));
    out.recv(partner, theirs);
    partner < at.rank ? out.combine(to, theirs, mine(kept)) : out.combine(to, mine(kept), theirs);
  }
};

/// The farthest partners meet first, so that each rank ends with its own part. Rank order is lost.
struct halving_reduce_scatter {
  static constexpr outline plan(int size) {
    return {hypercube{size}.dimensions + 2, size, size, 2, size};
  }

  static void round(const position& at, steps& out) {
    const hypercube cube{at.size, at.rank};
    if (at.round == 0) return cube.take_in_guests(at.rank, at.size, out);
    const int dimension = cube.dimensions - at.round;
    if (dimension < 0) {
      if (cube.has_guest) out.send(at.rank + 1, scratch(0, at.rank + 1));
      if (cube.is_guest) out.recv(at.rank - 1, scratch(0, at.rank));
      return out.copy(output(at.rank), at.size == 1 ? input() : scratch(0, at.rank));
    }
    if (cube.is_guest) return;

    const auto kept = [&](blocks like) { return cube.ranks_around(cube.corner, dimension, like); };
    const blocks mine = at.round > 1 || cube.has_guest ? scratch(0) : input();
    out.send(cube.partner(dimension),
             cube.ranks_around(cube.corner ^ (1 << dimension), dimension, mine));
    out.recv(cube.partner(dimension), kept(scratch(1)));
    out.combine(kept(scratch(0)), kept(mine), kept(scratch(1)));
  }
};

}  // namespace rondo::detail::schedules

namespace rondo {

/// The ring's bytes in logarithmic rounds: for data of middling size. Its allreduce keeps rank
/// order; its reduce-scatter needs a commutative reduction.
struct halving_doubling {
  static constexpr std::string_view name = "halving_doubling";

  using allreduce = detail::schedules::halving_allreduce;
  using reduce_scatter = detail::schedules::halving_reduce_scatter;
};

}  // namespace rondo
