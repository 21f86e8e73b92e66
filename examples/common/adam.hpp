// Kingma and Ba's Adam optimizer.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace examples {

/// Ranks that give it the same gradients keep the same parameters, bit for bit: it uses only
/// correctly rounded arithmetic, where Eigen's square root is an estimate that varies by processor.
template <std::floating_point T>
class adam {
 public:
  explicit adam(std::size_t parameter_count)
      : mean_(parameter_count), mean_square_(parameter_count) {}

  void step(std::span<T> parameters, std::span<const T> gradient, double learning_rate) {
    beta1_power_ = flushed(beta1_power_ * beta1);
    beta2_power_ = flushed(beta2_power_ * beta2);
    // Both bias corrections are folded into two scalars, which leaves one division an element.
    const double correction = std::sqrt(1 - beta2_power_);
    const auto rate = static_cast<T>(learning_rate * correction / (1 - beta1_power_));
    const auto floor = static_cast<T>(epsilon * correction);

    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const T g = gradient[i];
      const T m = flushed(beta1 * mean_[i] + (1 - beta1) * g);
      const T v = flushed(beta2 * mean_square_[i] + (1 - beta2) * g * g);
      mean_[i] = m;
      mean_square_[i] = v;
      parameters[i] -= rate * m / (std::sqrt(v) + floor);
    }
  }

 private:
  static constexpr auto beta1 = static_cast<T>(0.9);
  static constexpr auto beta2 = static_cast<T>(0.999);
  static constexpr double epsilon = 1e-8;

  // A dead unit's moments would decay into denormals and stick there, and on some processors each
  // operation on one costs a hundred cycles.
  template <std::floating_point U>
  static U flushed(U value) {
    return std::abs(value) < static_cast<U>(1e-30) ? U{0} : value;
  }

  std::vector<T> mean_;
  std::vector<T> mean_square_;
  double beta1_power_ = 1;
  double beta2_power_ = 1;
};

}  // namespace examples
