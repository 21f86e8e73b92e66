// The dense layers of a click model: two hidden layers of ReLUs, over features and embeddings.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "click_batches.hpp"
#include "cross_entropy.hpp"
#include "dense.hpp"
#include "even_part.hpp"
#include "matrix.hpp"
#include "parameters.hpp"
#include "relu.hpp"
#include "workshop.hpp"

namespace examples {

/// Holds the activations of up to `capacity` samples. The caller holds the parameters.
class click_network {
 public:
  click_network(const workshop<rondo::host_space>& on, std::int64_t inputs, std::int64_t hidden,
                std::int64_t capacity)
      : on_(&on),
        first_(on, list_, "first", inputs, hidden, capacity),
        second_(on, list_, "second", hidden, hidden, capacity),
        last_(on, list_, "output", hidden, 2, capacity),
        loss_(on, capacity),
        x_(capacity, inputs),
        h1_(capacity, hidden),
        h2_(capacity, hidden),
        logits_(capacity, 2),
        labels_(capacity) {}

  const parameter_list& parameters() const { return list_; }

  /// Takes some rows of a batch, and returns their inputs. The features come last, and the caller
  /// writes the embeddings before them.
  matrix<float> load(const click_batch& batch, part rows) {
    samples_ = rows.size;
    const matrix<float> x = top(x_.value, samples_);
    const std::int64_t features = batch.features.extent(1);
    for (std::int64_t i = 0; i < samples_; ++i) {
      std::copy_n(batch.features.data() + (rows.first + i) * features, features,
                  x[i + 1] - features);
      labels_[i] = static_cast<std::uint8_t>(batch.labels[rows.first + i]);
    }
    return x;
  }

  /// Returns the summed loss, and leaves each sample's chance of a click in `chances`.
  double forward(const float* parameters) {
    const matrix<float> logits = top(logits_, samples_);
    first_.forward(parameters, value(x_), value(h1_));
    relu(*on_, value(h1_));
    second_.forward(parameters, value(h1_), value(h2_));
    relu(*on_, value(h2_));
    last_.forward(parameters, value(h2_), logits);
    chances.clear();
    for (std::int64_t i = 0; i < samples_; ++i) {
      chances.push_back(1 / (1 + std::exp(double{logits[i][0] - logits[i][1]})));
    }
    loss_.differentiate(logits, labels_.data(), 1);
    return loss_.total().loss;
  }

  /// Writes the gradient of the summed loss, and returns its derivative by the inputs.
  matrix<float> backward(const float* parameters, float* gradient) {
    const auto through = [&](const dense<float>& layer, activation& in, matrix<const float> dy) {
      layer.differentiate(value(in), dy, gradient);
      layer.backward(parameters, dy, derivative(in));
    };
    through(last_, h2_, top(logits_, samples_));
    relu_backward(*on_, value(h2_), derivative(h2_));
    through(second_, h1_, derivative(h2_));
    relu_backward(*on_, value(h1_), derivative(h1_));
    through(first_, x_, derivative(h1_));
    return derivative(x_);
  }

  std::vector<double> chances;

 private:
  struct activation {
    activation(std::int64_t rows, std::int64_t columns)
        : value(rows, columns), derivative(rows, columns) {}
    rondo::tensor<float, 2> value;
    rondo::tensor<float, 2> derivative;
  };

  matrix<float> value(activation& of) const { return top(of.value, samples_); }
  matrix<float> derivative(activation& of) const { return top(of.derivative, samples_); }

  const workshop<rondo::host_space>* on_;
  parameter_list list_;
  dense<float> first_;
  dense<float> second_;
  dense<float> last_;
  cross_entropy<float> loss_;
  activation x_;
  activation h1_;
  activation h2_;
  rondo::tensor<float, 2> logits_;
  rondo::tensor<std::uint8_t, 1> labels_;
  std::int64_t samples_ = 0;
};

}  // namespace examples
