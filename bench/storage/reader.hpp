// One rank's reading in a phase: timed steps, held to its share of the rate limit.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <sys/resource.h>

#include "interruption.hpp"
#include "options.hpp"
#include "record_stream.hpp"
#include "tally.hpp"
#include "text.hpp"

namespace storage {

/// The warm-up, or the measured run. It ends at whichever limit comes first.
struct phase {
  const char* name;
  std::optional<double> seconds;
  std::optional<int> steps;
};

/// What the kernel has read from storage for this thread.
inline std::int64_t device_bytes() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return 512 * std::int64_t{usage.ru_inblock};
}

/// Times are in seconds since it was made.
class reader {
 public:
  reader(record_stream& stream, const options& run, const phase& limits, int rank, int ranks)
      : stream_{stream}, run_{run}, limits_{limits}, rank_{rank}, ranks_{ranks} {}

  double now() const { return std::chrono::duration<double>(clock::now() - start_).count(); }
  bool has_finished() const { return end_.has_value(); }

  /// Reads a batch, which counts once `complete_step` is called. Returns the earliest time for
  /// that.
  double read_step() {
    const double begin = now();
    for (int i = 0; i < run_.batch_size; ++i) {
      throw_if_interrupted();
      stream_.read_record(step_);
    }
    step_.steps = 1;
    step_.slowest_step = step_.read_seconds = now() - begin;
    if (step_.read_seconds > run_.warn_latency) warn_of_latency();
    if (step_.fetched_bytes > 0) {
      const std::int64_t before = std::exchange(device_bytes_, device_bytes());
      step_.device_bytes = device_bytes_ - before;
    }

    // A rank may make up for a short delay, as from a late wake-up, but not for a stall.
    constexpr double most_credit = 0.05;
    paid_until_ = std::max(paid_until_, begin - most_credit) + price_of_step();
    return paid_until_;
  }

  void complete_step() {
    unreported_ += std::exchange(step_, {});
    ++steps_;
    const double time = now();
    if (steps_ == limits_.steps || (limits_.seconds && time >= *limits_.seconds)) end_ = time;
  }

  /// Makes the time until now count, as when this rank has waited for the others.
  void finish() { end_ = now(); }

  /// The steps completed since the last call.
  tally take_tally() {
    const double time = end_ ? *end_ : now();
    unreported_.seconds = time - std::exchange(reported_until_, time);
    return std::exchange(unreported_, {});
  }

 private:
  using clock = std::chrono::steady_clock;

  double price_of_step() const {
    if (!run_.rate_limit) return 0;
    const double price =
        static_cast<double>(step_.bytes) * ranks_ / static_cast<double>(*run_.rate_limit);
    constexpr int longest_untimed_step = 60;
    if (price > run_.run_time.value_or(longest_untimed_step)) {
      const std::string advice =
          run_.run_time ? "--run-time: raise either"
                        : text(longest_untimed_step, " s: raise it, give a longer --run-time");
      throw std::runtime_error(text("--rate-limit makes a step of ", step_.bytes, " bytes take ",
                                    fixed(price, 3), " s, which is more than ", advice,
                                    ", or lower --batch-size"));
    }
    return price;
  }

  /// At most one message for each report, so that slow storage does not flood the screen.
  void warn_of_latency() {
    step_.slow_steps = 1;
    if (unreported_.slow_steps > 0) return;
    std::cerr << text("rondo-storage-bench: warning: ", limits_.name, " step ", steps_ + 1,
                      " of rank ", rank_, " took ", fixed(1e3 * step_.read_seconds, 2),
                      " ms to read, ending in ", stream_.place(), "\n");
  }

  record_stream& stream_;
  const options& run_;
  phase limits_;
  int rank_;
  int ranks_;

  clock::time_point start_ = clock::now();
  std::optional<double> end_;
  double paid_until_ = 0;
  double reported_until_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t device_bytes_ = device_bytes();
  tally step_;
  tally unreported_;
};

}  // namespace storage
