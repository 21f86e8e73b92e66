#pragma once

#include <bit>

#include "rondo/algorithm/schedule.hpp"

namespace rondo::detail::schedules {

/// Fits any number of ranks onto the corners of a hypercube. The first corners take two
/// neighbouring ranks each: a *guest* hands its data to the rank below it before the exchanges and
/// gets its result afterwards. Corners hold consecutive ranks, so their order is the ranks' order.
struct hypercube {
  int dimensions;
  int corners;
  int guests;
  int corner;  ///< This rank's.
  bool is_guest;
  bool has_guest;

  constexpr explicit hypercube(int size, int rank = 0)
      : dimensions{static_cast<int>(std::bit_width(static_cast<unsigned>(size))) - 1},
        corners{1 << dimensions},
        guests{size - corners},
        corner{rank < 2 * guests ? rank / 2 : rank - guests},
        is_guest{rank < 2 * guests && rank % 2 == 1},
        has_guest{rank < 2 * guests && rank % 2 == 0} {}

  /// The rank that acts for a corner; for the corner past the last, the number of ranks.
  constexpr int rank_at(int which) const { return which < guests ? 2 * which : which + guests; }
  constexpr int partner(int dimension) const { return rank_at(corner ^ (1 << dimension)); }

  /// The ranks of the 2^dimension corners around a given one, as blocks of `like`'s buffer.
  constexpr blocks ranks_around(int which, int dimension, blocks like) const {
    const int first = which >> dimension << dimension;
    like.first = rank_at(first);
    like.count = rank_at(first + (1 << dimension)) - like.first;
    return like;
  }

  /// The round before the exchanges of a reduction. It leaves hosts' partials in scratch plane 0.
  void take_in_guests(int rank, int count, steps& out) const {
    if (is_guest) out.send(rank - 1, input(0, count));
    if (!has_guest) return;
    out.recv(rank + 1, scratch(0, 0, count));
    out.combine(scratch(0, 0, count), input(0, count), scratch(0, 0, count));
  }

  /// The round after the exchanges, where all ranks want the same result.
  void send_off_guests(int rank, int count, steps& out) const {
    if (is_guest) out.recv(rank - 1, output(0, count));
    if (has_guest) out.send(rank + 1, output(0, count));
  }
};

}  // namespace rondo::detail::schedules
