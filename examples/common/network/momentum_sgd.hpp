// Stochastic gradient descent with Nesterov's momentum and weight decay.
#pragma once

#include <concepts>
#include <cstdint>

#include "flushed.hpp"
#include "workshop.hpp"

namespace examples {
namespace detail {

template <std::floating_point T>
struct momentum_update {
  T* parameters;
  const T* gradient;
  T* velocity;
  T rate;
  T momentum;
  T decay;

  RONDO_HOST_DEVICE void operator()(std::int64_t i) const {
    const T g = gradient[i] + decay * parameters[i];
    const T v = flushed(momentum * velocity[i] + g);
    velocity[i] = v;
    parameters[i] -= rate * (g + momentum * v);
  }
};

}  // namespace detail

/// Updates `count` parameters, which may be a rank's slice of them all.
template <std::floating_point T, rondo::memory_space Space = rondo::host_space>
class momentum_sgd {
 public:
  momentum_sgd(const workshop<Space>& on, std::int64_t count, double momentum, double weight_decay)
      : velocity(on.filled(count, T{0})),
        on_(&on),
        momentum_(static_cast<T>(momentum)),
        decay_(static_cast<T>(weight_decay)) {}

  void step(T* parameters, const T* gradient, double learning_rate) {
    on_->for_each(velocity.size(),
                  detail::momentum_update<T>{parameters, gradient, velocity.data(),
                                             static_cast<T>(learning_rate), momentum_, decay_});
  }

  /// All that a checkpoint must hold.
  rondo::tensor<T, 1, Space> velocity;

 private:
  const workshop<Space>* on_;
  T momentum_;
  T decay_;
};

}  // namespace examples
