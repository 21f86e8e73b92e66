// Kingma and Ba's Adam, and stochastic gradient descent with Nesterov's momentum and weight decay.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>

#include <rondo/collectives.hpp>

#include "backend.hpp"

namespace examples {

/// A dead unit's moments would decay into denormals and stick there, and on some processors each
/// operation on one costs a hundred cycles.
template <std::floating_point T>
RONDO_HOST_DEVICE T flushed(T value) {
  return std::fabs(value) < static_cast<T>(1e-30) ? T{0} : value;
}

inline constexpr double adam_beta1 = 0.9;
inline constexpr double adam_beta2 = 0.999;

template <std::floating_point T>
struct adam_update {
  T* parameters;
  const T* gradient;
  T* mean;
  T* mean_square;
  T rate;
  T floor;

  RONDO_HOST_DEVICE void operator()(std::int64_t i) const {
    constexpr auto beta1 = static_cast<T>(adam_beta1);
    constexpr auto beta2 = static_cast<T>(adam_beta2);
    const T g = gradient[i];
    const T m = flushed(beta1 * mean[i] + (1 - beta1) * g);
    const T v = flushed(beta2 * mean_square[i] + (1 - beta2) * g * g);
    mean[i] = m;
    mean_square[i] = v;
    parameters[i] -= rate * m / (std::sqrt(v) + floor);
  }
};

/// Updates `count` parameters, which may be a rank's slice of them all. Ranks that give it the same
/// gradients keep the same parameters, bit for bit: it uses only correctly rounded arithmetic.
template <std::floating_point T, rondo::memory_space Space = rondo::host_space>
class adam {
 public:
  adam(const compute_backend<Space>& backend, std::int64_t count)
      : mean(backend.filled(count, T{0})),
        mean_square(backend.filled(count, T{0})),
        backend_(&backend) {}

  void step(T* parameters, const T* gradient, double learning_rate) {
    constexpr double epsilon = 1e-8;
    beta_powers[0] = flushed(beta_powers[0] * adam_beta1);
    beta_powers[1] = flushed(beta_powers[1] * adam_beta2);
    // Both bias corrections are folded into two scalars, which leaves one division an element.
    const double correction = std::sqrt(1 - beta_powers[1]);
    const auto rate = static_cast<T>(learning_rate * correction / (1 - beta_powers[0]));
    const auto floor = static_cast<T>(epsilon * correction);
    backend_->for_each(mean.size(), adam_update<T>{parameters, gradient, mean.data(),
                                                   mean_square.data(), rate, floor});
  }

  // All that a checkpoint must hold.
  rondo::tensor<T, 1, Space> mean;
  rondo::tensor<T, 1, Space> mean_square;
  std::array<double, 2> beta_powers{1, 1};

 private:
  const compute_backend<Space>* backend_;
};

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

/// Updates `count` parameters, which may be a rank's slice of them all.
template <std::floating_point T, rondo::memory_space Space = rondo::host_space>
class momentum_sgd {
 public:
  momentum_sgd(const compute_backend<Space>& backend, std::int64_t count, double momentum,
               double weight_decay)
      : velocity(backend.filled(count, T{0})),
        backend_(&backend),
        momentum_(static_cast<T>(momentum)),
        decay_(static_cast<T>(weight_decay)) {}

  void step(T* parameters, const T* gradient, double learning_rate) {
    backend_->for_each(velocity.size(),
                       momentum_update<T>{parameters, gradient, velocity.data(),
                                          static_cast<T>(learning_rate), momentum_, decay_});
  }

  /// All that a checkpoint must hold.
  rondo::tensor<T, 1, Space> velocity;

 private:
  const compute_backend<Space>* backend_;
  T momentum_;
  T decay_;
};

}  // namespace examples
