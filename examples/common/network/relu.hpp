// The rectifier, max(x, 0).
#pragma once

#include <concepts>
#include <cstdint>

#include "matrix.hpp"
#include "workshop.hpp"

namespace examples {
namespace detail {

template <std::floating_point T>
struct zero_unless_positive {
  const T* tested;
  T* values;

  RONDO_HOST_DEVICE void operator()(std::int64_t i) const {
    const T value = values[i];
    values[i] = tested[i] <= 0 ? T{0} : value;
  }
};

}  // namespace detail

template <std::floating_point T, rondo::memory_space Space>
void relu(const workshop<Space>& on, matrix<T> x) {
  on.for_each(x.size(), detail::zero_unless_positive<T>{x.data, x.data});
}

/// Turns the derivative by the output `y` into that by the input, in place.
template <std::floating_point T, rondo::memory_space Space>
void relu_backward(const workshop<Space>& on, matrix<T> y, matrix<T> derivative) {
  on.for_each(y.size(), detail::zero_unless_positive<T>{y.data, derivative.data});
}

}  // namespace examples
