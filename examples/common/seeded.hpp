// Random numbers that depend on what they are for, not on which rank draws them, or when.
#pragma once

#include <concepts>
#include <cstdint>

#include <rondo/core/hash.hpp>

namespace examples {

/// The same keys give the same 64 bits, with any compiler.
constexpr std::uint64_t seeded_bits(std::integral auto... keys) {
  using rondo::detail::mix;
  std::uint64_t bits = 0;
  ((bits = mix(mix(bits, keys), 0)), ...);
  return mix(bits, 0);
}

/// Uniform between 0 and 1, and never either.
constexpr double seeded_fraction(std::integral auto... keys) {
  return (static_cast<double>(seeded_bits(keys...) >> 12U) + 0.5) * 0x1p-52;
}

}  // namespace examples
