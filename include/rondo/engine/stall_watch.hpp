#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstdio>
#include <string>
#include <utility>

#include "rondo/core/error.hpp"
#include "rondo/core/options.hpp"

namespace rondo::detail {

inline void warn(const std::string& message) {
  static_cast<void>(std::fputs(text("rondo: warning: ", message, "\n").c_str(), stderr));
}

/// Times one wait, from when it last saw something move.
class stall_watch {
 public:
  void reset() { since_ = {}; }

  /// Warns once, or throws `timeout_error`, if it is time. `situation()` says what the wait is for.
  template <std::invocable Situation>
  void check(const options& settings, int rank, const Situation& situation) {
    const clock::time_point now = clock::now();
    if (since_ == clock::time_point{}) since_ = now;
    const auto has_passed = [&](seconds limit) {
      return limit.count() > 0 && now - since_ >= limit;
    };
    if (has_passed(settings.timeout))
      throw timeout_error{complaint(rank, settings.timeout) + situation()};
    if (has_passed(settings.warn_after) && !std::exchange(warned_, true)) {
      warn(complaint(rank, settings.warn_after) + situation());
    }
  }

 private:
  using clock = std::chrono::steady_clock;
  using seconds = std::chrono::duration<double>;

  static std::string complaint(int rank, seconds waited) {
    std::array<char, 32> number{};
    static_cast<void>(std::snprintf(number.data(), number.size(), "%g", waited.count()));
    return text("rank ", rank, " has waited ", number.data(), " s ");
  }

  clock::time_point since_{};
  bool warned_ = false;
};

}  // namespace rondo::detail
