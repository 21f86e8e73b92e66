// Adds up the time that some kind of work takes.
#pragma once

#include <chrono>
#include <concepts>

namespace examples {

class stopwatch {
 public:
  void time(std::invocable auto work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    total_ += std::chrono::steady_clock::now() - start;
  }

  double seconds() const { return total_.count(); }

 private:
  std::chrono::duration<double> total_{};
};

}  // namespace examples
