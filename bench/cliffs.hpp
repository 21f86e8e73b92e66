// Finds neighbouring sizes between which rondo's time does not follow the size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "result.hpp"

namespace bench {

struct cliff {
  std::int64_t from_bytes;
  std::int64_t to_bytes;
  double factor;  ///< The larger size's time over the smaller's.
};

/// A time may grow 1.5 times as much as the size does, or fall by a fifth. Noise only adds time, so
/// the fastest repeats must show the cliff as well as the medians.
inline std::vector<cliff> find_cliffs(std::span<const row> rows) {
  std::vector<const row*> sorted;
  for (const row& each : rows) {
    if (each.bytes > 0) sorted.push_back(&each);
  }
  std::ranges::sort(sorted, {}, &row::bytes);

  std::vector<cliff> found;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const row& small = *sorted[i - 1];
    const row& large = *sorted[i];
    const double growth = static_cast<double>(large.bytes) / static_cast<double>(small.bytes);
    const double usual = large.rondo.median() / small.rondo.median();
    const double best = large.rondo.fastest() / small.rondo.fastest();
    if (std::min(usual, best) > 1.5 * growth || std::max(usual, best) < 0.8) {
      found.push_back({small.bytes, large.bytes, usual});
    }
  }
  return found;
}

}  // namespace bench
