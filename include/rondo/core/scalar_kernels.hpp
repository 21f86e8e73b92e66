#pragma once

// Built-in reductions on the types that have no vector kernel.

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "rondo/core/reduction.hpp"

namespace rondo::detail {

/// Looks at the bits, because -Ofast assumes `isnan` away.
template <element T>
bool is_nan(const T& value) {
  if constexpr (real<T>) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(value)) << 1U > 0xffe0000000000000U;
  } else {
    return false;
  }
}

/// Whether `value` strictly beats `other` in a search for the least, or for the greatest.
template <bool Least, element T>
bool beats(const T& value, const T& other) {
  if (detail::is_nan(value) || detail::is_nan(other)) return !detail::is_nan(other);
  return Least ? value < other : other < value;
}

template <fold Kind, element T>
T fold_values(const T& left, const T& right) {
  if constexpr (Kind == fold::sum) {
    return static_cast<T>(left + right);
  } else if constexpr (Kind == fold::product) {
    return static_cast<T>(left * right);
  } else if constexpr (Kind == fold::min || Kind == fold::max) {
    return beats < Kind == fold::min > (right, left) ? right : left;
  } else if constexpr (Kind == fold::min_loc || Kind == fold::max_loc) {
    if (beats < Kind == fold::min_loc > (left.first, right.first)) return left;
    if (beats < Kind == fold::min_loc > (right.first, left.first)) return right;
    return right.second < left.second ? right : left;
  } else if constexpr (Kind == fold::bit_and) {
    return static_cast<T>(left & right);
  } else if constexpr (Kind == fold::bit_or) {
    return static_cast<T>(left | right);
  } else if constexpr (Kind == fold::bit_xor) {
    return static_cast<T>(left ^ right);
  } else if constexpr (Kind == fold::logical_and) {
    return static_cast<T>(left && right);
  } else {
    return static_cast<T>(left || right);
  }
}

}  // namespace rondo::detail
