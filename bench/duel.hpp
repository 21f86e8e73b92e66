// Times two calls in turns, one call at a time.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "starting_gate.hpp"
#include "tally.hpp"

namespace bench {

/// In microseconds.
struct medians {
  double ours;
  double theirs;
};

/// Collective. A call's time is that of the slowest rank. `reset` comes before each call and
/// `is_right(ours)` after it, untimed. If any result on any rank is wrong, there are no figures.
std::optional<medians> duel(starting_gate& gate, int repeats, const std::invocable auto& reset,
                            const std::invocable auto& ours, const std::invocable auto& theirs,
                            const std::predicate<bool> auto& is_right) {
  std::array<std::vector<std::int64_t>, 2> times;
  bool right = true;
  // Each side goes first in every other pair of turns, and the first pair only warms up.
  for (int turn = 0; turn < 2 * (repeats + 1); ++turn) {
    const bool is_ours = (turn + turn / 2) % 2 == 0;
    reset();
    const std::int64_t start = gate.line_up();
    is_ours ? ours() : theirs();
    const std::int64_t time = now() - start;
    gate.line_up();  // A rank that checked at once would disturb one that is still being timed.
    if (turn >= 2) times[is_ours ? 0 : 1].push_back(time);
    right = is_right(is_ours) && right;
  }
  if (tally(right ? 0 : 1, MPI_SUM) > 0) return std::nullopt;

  const auto median = [](std::vector<std::int64_t>& side) {
    tally(side, MPI_MAX);
    std::ranges::sort(side);
    return static_cast<double>(side[side.size() / 2]) / 1e3;
  };
  return medians{median(times[0]), median(times[1])};
}

}  // namespace bench
