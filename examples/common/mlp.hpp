// A classifier with one hidden layer of ReLUs.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>

#include "batch.hpp"
#include "cross_entropy.hpp"
#include "dense.hpp"
#include "matrix.hpp"

namespace examples {

/// Holds the activations of up to `capacity` samples. The caller holds the parameters and the
/// gradient, each one flat vector, so that one collective moves them whole.
template <std::floating_point T>
class mlp {
 public:
  mlp(Eigen::Index inputs, Eigen::Index hidden, Eigen::Index classes, Eigen::Index capacity)
      : first_{inputs, hidden, 0},
        second_{hidden, classes, first_.end()},
        hidden_(hidden, capacity),
        hidden_derivative_(hidden, capacity),
        logits_(classes, capacity) {}

  std::size_t parameter_count() const { return static_cast<std::size_t>(second_.end()); }

  void initialize(std::span<T> parameters, int seed) const {
    std::seed_seq seeds{seed};
    std::mt19937_64 random(seeds);
    first_.initialize(parameters, random);
    second_.initialize(parameters, random);
  }

  /// Returns the loss summed over `samples`, and writes the gradient of `weight` times that sum.
  /// An empty batch gives zeros.
  double backpropagate(std::span<const T> parameters, const batch<T>& samples, T weight,
                       std::span<T> gradient) {
    forward(parameters, samples);
    const auto hidden = hidden_.leftCols(samples.size());
    auto d_hidden = hidden_derivative_.leftCols(samples.size());
    auto d_logits = logits_.leftCols(samples.size());

    const double loss = softmax_cross_entropy<T>(d_logits, samples.labels(), weight);
    second_.differentiate(hidden, d_logits, gradient);
    second_.backward(parameters, d_logits, d_hidden);
    d_hidden = (hidden.array() > 0).select(d_hidden, T{0});
    first_.differentiate(samples.inputs(), d_hidden, gradient);
    return loss;
  }

  /// How many of `samples` have their label as the likeliest class.
  std::int64_t count_correct(std::span<const T> parameters, const batch<T>& samples) {
    forward(parameters, samples);
    std::int64_t correct = 0;
    for (Eigen::Index column = 0; const std::uint8_t label : samples.labels()) {
      Eigen::Index likeliest = 0;
      logits_.col(column++).maxCoeff(&likeliest);
      if (likeliest == label) ++correct;
    }
    return correct;
  }

 private:
  void forward(std::span<const T> parameters, const batch<T>& samples) {
    auto hidden = hidden_.leftCols(samples.size());
    first_.forward(parameters, samples.inputs(), hidden);
    hidden = hidden.cwiseMax(T{0});
    second_.forward(parameters, hidden, logits_.leftCols(samples.size()));
  }

  dense<T> first_;
  dense<T> second_;
  matrix<T> hidden_;
  matrix<T> hidden_derivative_;
  matrix<T> logits_;
};

}  // namespace examples
