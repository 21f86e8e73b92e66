// Random numbers that depend on what they are for, and not on which rank draws them, or when.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

namespace examples {

/// Folds one more value into a hash. Every seeded result depends on these constants.
constexpr std::uint64_t mix_key(std::uint64_t seed, std::integral auto value) {
  const std::uint64_t product = (seed ^ static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15U;
  return (product ^ (product >> 29U)) + 0x2545f4914f6cdd1dU;
}

constexpr std::uint64_t mix_key(std::uint64_t seed, std::string_view name) {
  for (const char letter : name) seed = mix_key(seed, static_cast<unsigned char>(letter));
  return seed;
}

/// 64 bits, which are the same whenever the keys are.
std::uint64_t keyed_bits(std::integral auto... keys) {
  std::uint64_t bits = 0;
  ((bits = mix_key(mix_key(bits, keys), 0)), ...);
  return mix_key(bits, 0);
}

/// The same as a number from 0 to below 1.
double keyed_random(std::integral auto... keys) {
  return static_cast<double>(keyed_bits(keys...) >> 11U) * 0x1p-53;
}

}  // namespace examples
