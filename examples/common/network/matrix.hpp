// Dense matrices that someone else owns, on the host or on a GPU, and what a product of two is.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <rondo/collectives.hpp>

namespace examples {

/// Row-major. A batch has one sample a row, so that its leading samples are contiguous. Unlike a
/// `rondo::tensor_view`, a kernel can index it.
template <std::floating_point T>
struct matrix {
  T* data;
  std::int64_t rows;
  std::int64_t columns;

  RONDO_HOST_DEVICE std::int64_t size() const { return rows * columns; }
  RONDO_HOST_DEVICE T* operator[](std::int64_t row) const { return data + row * columns; }

  /// The same elements, in rows of another length.
  matrix with_columns(std::int64_t length) const { return {data, size() / length, length}; }

  template <std::same_as<const T> Constant>
  operator matrix<Constant>() const {
    return {data, rows, columns};
  }
};

/// The first `rows` of a tensor.
template <std::floating_point T, rondo::memory_space Space>
matrix<T> top(rondo::tensor<T, 2, Space>& all, std::int64_t rows) {
  return {all.data(), rows, all.extent(1)};
}

/// A matrix, as it enters a product.
template <std::floating_point T>
struct factor {
  matrix<const T> stored;
  bool transposed;

  factor(matrix<const T> plain, bool transpose = false) : stored(plain), transposed(transpose) {}
  factor(matrix<T> plain, bool transpose = false) : stored(plain), transposed(transpose) {}

  std::int64_t columns() const { return transposed ? stored.rows : stored.columns; }
};

template <std::floating_point T>
auto transposed(matrix<T> plain) {
  return factor<std::remove_const_t<T>>(plain, true);
}

/// result = left * right.
void multiply_on_host(const factor<float>& left, const factor<float>& right,
                      const matrix<float>& result);

}  // namespace examples
