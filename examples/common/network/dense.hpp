// A fully connected layer.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>

#include "matrix.hpp"
#include "parameters.hpp"
#include "workshop.hpp"

namespace examples {
namespace detail {

template <std::floating_point T>
struct add_bias {
  matrix<T> y;
  const T* bias;

  RONDO_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    y[row][column] += bias[column];
  }
};

}  // namespace detail

/// y = x W + b, for up to `capacity` rows. W starts within Glorot and Bengio's bound, and b at 0.
template <std::floating_point T, rondo::memory_space Space = rondo::host_space>
class dense {
 public:
  dense(const workshop<Space>& on, parameter_list& list, const std::string& name,
        std::int64_t inputs, std::int64_t outputs, std::int64_t capacity)
      : weights(list.add(name + ".weights", inputs, outputs, 0,
                         std::sqrt(6 / static_cast<double>(inputs + outputs)))),
        bias(list.add(name + ".bias", 1, outputs, 0)),
        on_(&on),
        ones_(on.filled(capacity, T{1})) {}

  void forward(const T* parameters, matrix<const T> x, matrix<T> y) const {
    on_->multiply(x, weights.in(parameters), y);
    on_->for_each_cell(y, detail::add_bias<T>{y, bias.in(parameters).data});
  }

  /// Writes this layer's part of `gradient`, given the derivative `dy` of the loss by y.
  void differentiate(matrix<const T> x, matrix<const T> dy, T* gradient) const {
    on_->multiply(transposed(x), dy, weights.in(gradient));
    on_->multiply(matrix<const T>{ones_.data(), 1, dy.rows}, dy, bias.in(gradient));
  }

  /// Turns the derivative of the loss by y into that by x.
  void backward(const T* parameters, matrix<const T> dy, matrix<T> dx) const {
    on_->multiply(dy, transposed(weights.in(parameters)), dx);
  }

  parameter weights;
  parameter bias;

 private:
  const workshop<Space>* on_;
  rondo::tensor<T, 1, Space> ones_;
};

}  // namespace examples
