// Kingma and Ba's Adam optimizer.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "flushed.hpp"
#include "workshop.hpp"

namespace examples {
namespace detail {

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

}  // namespace detail

/// Updates `count` parameters, which may be a rank's slice of them all. Ranks that give it the same
/// gradients keep the same parameters, bit for bit: it uses only correctly rounded arithmetic.
template <std::floating_point T, rondo::memory_space Space = rondo::host_space>
class adam {
 public:
  adam(const workshop<Space>& on, std::int64_t count)
      : mean(on.filled(count, T{0})), mean_square(on.filled(count, T{0})), on_(&on) {}

  void step(T* parameters, const T* gradient, double learning_rate) {
    constexpr double epsilon = 1e-8;
    beta_powers[0] = flushed(beta_powers[0] * detail::adam_beta1);
    beta_powers[1] = flushed(beta_powers[1] * detail::adam_beta2);
    // Both bias corrections are folded into two scalars, which leaves one division an element.
    const double correction = std::sqrt(1 - beta_powers[1]);
    const auto rate = static_cast<T>(learning_rate * correction / (1 - beta_powers[0]));
    const auto floor = static_cast<T>(epsilon * correction);
    on_->for_each(mean.size(), detail::adam_update<T>{parameters, gradient, mean.data(),
                                                      mean_square.data(), rate, floor});
  }

  // All that a checkpoint must hold.
  rondo::tensor<T, 1, Space> mean;
  rondo::tensor<T, 1, Space> mean_square;
  std::array<double, 2> beta_powers{1, 1};

 private:
  const workshop<Space>* on_;
};

}  // namespace examples
