// Divides things among ranks.
#pragma once

#include <algorithm>
#include <cstdint>

namespace examples {

/// Consecutive things, of which there may be none.
struct part {
  std::int64_t first = 0;
  std::int64_t size = 0;
};

/// The first `things % ranks` ranks get one more than the others.
inline part even_part(std::int64_t things, int rank, int ranks) {
  const std::int64_t extra = things % ranks;
  return {things / ranks * rank + std::min<std::int64_t>(rank, extra),
          things / ranks + (rank < extra ? 1 : 0)};
}

}  // namespace examples
