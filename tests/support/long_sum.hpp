#pragma once

// The reference for exact sums. It shares nothing with rondo's: it adds one bit at a time to the
// totals of the positive and the negative terms, and has the C library round their difference.

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

namespace test {

template <std::floating_point T>
using word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Numbers are made and compared as bits, since the tests also run under -Ofast.
template <std::floating_point T>
struct ieee {
  static constexpr int fraction = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr word<T> sign = word<T>{1} << (8 * sizeof(T) - 1);
  static constexpr word<T> smallest_normal = word<T>{1} << fraction;
  static constexpr word<T> one = smallest_normal * bias;
  static constexpr word<T> infinity = sign - smallest_normal;
  static constexpr word<T> largest = infinity - 1;
  static constexpr word<T> nan = infinity + smallest_normal / 2;

  static constexpr word<T> power(int exponent) {
    return smallest_normal * static_cast<word<T>>(bias + exponent);
  }
};

template <std::floating_point T>
word<T> word_from(const T& number) {
  return std::bit_cast<word<T>>(number);
}

/// Numbers of either sign, with exponent fields from `least` to `most`.
template <std::floating_point T>
std::vector<T> random_numbers(std::mt19937_64& random, std::size_t count, int least, int most) {
  std::vector<T> numbers(count);
  for (T& number : numbers) {
    const auto field = static_cast<word<T>>(std::uniform_int_distribution{least, most}(random));
    const auto rest = static_cast<word<T>>(random()) & ~ieee<T>::infinity;
    number = std::bit_cast<T>(field * ieee<T>::smallest_normal | rest);
  }
  return numbers;
}

/// For finite terms only.
template <std::floating_point T>
class long_sum {
 public:
  void add(const T& x) { add_product(x, 1); }

  void add_product(const T& x, const T& y) {
    const auto [x_digits, x_place] = split(x);
    const auto [y_digits, y_place] = split(y);
    auto& total = ((word_from(x) ^ word_from(y)) & ieee<T>::sign) != 0 ? negative_ : positive_;
    std::size_t place = x_place + y_place;
    for (__uint128_t rest = __uint128_t{x_digits} * y_digits; rest != 0; rest /= 2, ++place) {
      total[place] += static_cast<int>(rest % 2);
    }
  }

  word<T> bits() const {
    std::string digits = difference(positive_, negative_);
    if (digits.empty()) digits = "-" + difference(negative_, positive_);
    digits += "p-" + std::to_string(2 * (ieee<T>::bias + ieee<T>::fraction));
    if constexpr (std::same_as<T, float>) {
      return word_from(std::strtof(digits.c_str(), nullptr));
    } else {
      return word_from(std::strtod(digits.c_str(), nullptr));
    }
  }

 private:
  /// How many terms have each bit set.
  using tallies = std::array<int, (4 * ieee<T>::bias + 2 * ieee<T>::fraction + 67) / 4 * 4>;

  static std::pair<std::uint64_t, std::size_t> split(const T& x) {
    const word<T> field = (word_from(x) & ~ieee<T>::sign) / ieee<T>::smallest_normal;
    const word<T> fraction = word_from(x) % ieee<T>::smallest_normal;
    if (field == 0) return {fraction, 1};
    return {fraction + ieee<T>::smallest_normal, field};
  }

  /// In hexadecimal, or empty if it is negative.
  static std::string difference(const tallies& from, const tallies& taken) {
    std::string digits;
    int carried = 0;
    for (std::size_t place = 0; place < from.size(); place += 4) {
      for (std::size_t bit = 0; bit < 4; ++bit) {
        carried += (from[place + bit] - taken[place + bit]) * (1 << bit);
      }
      digits += "0123456789abcdef"[carried & 15];
      carried >>= 4;
    }
    std::ranges::reverse(digits);
    return carried < 0 ? "" : "0x" + digits;
  }

  tallies positive_{};
  tallies negative_{};
};

}  // namespace test
