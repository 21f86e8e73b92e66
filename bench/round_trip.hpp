// The floor of a small call: a cache line's way from one rank's core to another's, and back.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "machine_memory.hpp"
#include "starting_gate.hpp"
#include "tally.hpp"

namespace bench {

/// The first two ranks of each machine take turns to add one to a counter.
class round_trip {
 public:
  /// Collective: whether any machine has two ranks.
  bool is_possible() const { return tally(memory_.ranks(), MPI_MAX) > 1; }

  /// Collective. The mean over several lines, since a line's address decides its way on the chip.
  double microseconds(starting_gate& gate) {
    constexpr int trips = 64;
    const std::int64_t start = gate.line_up();
    const std::int64_t first = turns_ + memory_.rank();
    turns_ += std::int64_t{2} * trips;
    if (memory_.ranks() > 1 && memory_.rank() < 2) {
      for (line& each : memory_->lines) {
        for (std::int64_t turn = first; turn < turns_; turn += 2) pass(each, turn);
      }
    }
    const std::int64_t taken = now() - start;
    gate.line_up();
    return static_cast<double>(tally(taken, MPI_MAX)) / trips / line_count / 1e3;
  }

 private:
  static constexpr int line_count = 32;

  struct line {
    alignas(128) std::atomic<std::int64_t> turn;
  };
  struct court {
    std::array<line, line_count> lines;
  };

  static void pass(line& ball, std::int64_t turn) {
    for (int spins = 0; ball.turn.load(std::memory_order_acquire) != turn; ++spins) {
      if (spins > 10'000) std::this_thread::yield();
    }
    ball.turn.store(turn + 1, std::memory_order_release);
  }

  machine_memory<court> memory_;
  std::int64_t turns_ = 0;
};

}  // namespace bench
