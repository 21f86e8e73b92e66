// Random numbers that depend on what they are for, and not on which rank draws them, or when.
#pragma once

#include <concepts>
#include <cstdint>

#include <rondo/core/hash.hpp>

namespace examples {

/// A number from 0 to below 1, which is the same whenever the keys are.
double keyed_random(std::integral auto... keys) {
  using rondo::detail::mix;
  std::uint64_t bits = 0;
  ((bits = mix(mix(bits, keys), 0)), ...);
  return static_cast<double>(mix(bits, 0) >> 11U) * 0x1p-53;
}

}  // namespace examples
