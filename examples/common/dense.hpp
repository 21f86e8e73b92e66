// A fully connected layer.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <random>
#include <span>

#include "matrix.hpp"

namespace examples {

/// y = W x + b. The layer owns nothing: W and then b lie at `offset` in the network's one vector of
/// parameters, and their derivatives at the same place in its one gradient.
template <std::floating_point T>
struct dense {
  Eigen::Index inputs;
  Eigen::Index outputs;
  Eigen::Index offset;

  /// The offset of the next layer.
  Eigen::Index end() const { return offset + outputs * (inputs + 1); }

  /// Draws W uniformly within Glorot and Bengio's bound, and zeroes b.
  void initialize(std::span<T> parameters, std::uniform_random_bit_generator auto& random) const {
    const T bound = std::sqrt(6 / static_cast<T>(inputs + outputs));
    std::uniform_real_distribution<T> draw(-bound, bound);
    std::generate_n(weights(parameters).data(), outputs * inputs, [&] { return draw(random); });
    bias(parameters).setZero();
  }

  void forward(std::span<const T> parameters, const const_matrix_ref<T>& x, matrix_ref<T> y) const {
    y.colwise() = bias(parameters);
    y.noalias() += weights(parameters) * x;
  }

  /// Writes this layer's part of `gradient`, given the derivative `dy` of the loss by y.
  void differentiate(const const_matrix_ref<T>& x, const const_matrix_ref<T>& dy,
                     std::span<T> gradient) const {
    weights(gradient).noalias() = dy * x.transpose();
    bias(gradient) = dy.rowwise().sum();
  }

  /// Turns the derivative of the loss by y into that by x.
  void backward(std::span<const T> parameters, const const_matrix_ref<T>& dy,
                matrix_ref<T> dx) const {
    dx.noalias() = weights(parameters).transpose() * dy;
  }

 private:
  template <std::floating_point U>
  auto weights(std::span<U> all) const {
    return matrix<T>::Map(all.data() + offset, outputs, inputs);
  }

  template <std::floating_point U>
  auto bias(std::span<U> all) const {
    return Eigen::VectorX<T>::Map(all.data() + offset + outputs * inputs, outputs);
  }
};

}  // namespace examples
