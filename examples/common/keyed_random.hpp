// Random numbers that depend on what they are for, and not on which rank draws them, or when.
#pragma once

#include <concepts>
#include <cstdint>

#include <rondo/core/hash.hpp>

namespace examples {

/// 64 bits, which are the same whenever the keys are.
std::uint64_t keyed_bits(std::integral auto... keys) {
  using rondo::detail::mix;
  std::uint64_t bits = 0;
  ((bits = mix(mix(bits, keys), 0)), ...);
  return mix(bits, 0);
}

/// The same as a number from 0 to below 1.
double keyed_random(std::integral auto... keys) {
  return static_cast<double>(keyed_bits(keys...) >> 11U) * 0x1p-53;
}

}  // namespace examples
