// The loss of a classifier.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include "matrix.hpp"

namespace examples {

/// Returns the softmax cross-entropy of `logits`, summed over the samples, and replaces them with
/// the derivative of `weight` times that sum.
template <std::floating_point T>
double softmax_cross_entropy(matrix_ref<T> logits, std::span<const std::uint8_t> labels, T weight) {
  // Probabilities under e^-30 change nothing, but would breed slow denormals in the backward pass.
  constexpr T lowest_logit = -30;

  double loss = 0;
  for (Eigen::Index sample = 0; sample < logits.cols(); ++sample) {
    auto z = logits.col(sample).array();
    const std::uint8_t label = labels[static_cast<std::size_t>(sample)];
    z -= z.maxCoeff();
    const T true_logit = z[label];
    z = z.max(lowest_logit).exp();
    const T total = z.sum();
    loss += std::log(total) - true_logit;
    z *= weight / total;
    z[label] -= weight;
  }
  return loss;
}

}  // namespace examples
