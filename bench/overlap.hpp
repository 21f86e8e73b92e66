// How much of a non-blocking allreduce hides behind other work, with and without the progress
// thread.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "contender.hpp"
#include "result.hpp"

namespace bench {

/// A chain of multiplications, which needs a core and no memory.
inline void compute(std::int64_t steps) {
  std::uint64_t state = 1;
  for (std::int64_t step = 0; step < steps; ++step) {
    state = state * 6364136223846793005U + 1;
    asm volatile("" : "+r"(state));
  }
}

class overlap_trial {
 public:
  /// Collective.
  overlap_trial(arena& place, int length)
      : place_{&place},
        helped_{MPI_COMM_WORLD, with_thread(place.run->options)},
        input_(static_cast<std::size_t>(length)),
        output_(input_.size()) {}

  /// Collective. The other work takes twice as long as the call. It is either a sleep, which leaves
  /// the rank's core free as a wait for a GPU would, or a computation, which does not.
  overlap measure() {
    overlap result{.bytes = std::ssize(input_) * std::int64_t{sizeof(float)}};
    const auto blocking = [&] { rondo::allreduce(*place_->comm, input_, output_, rondo::sum); };
    timing first_calls;
    timing million_steps;
    for (int repeat = 0; repeat < 5; ++repeat) {
      time(first_calls, blocking);
      time(million_steps, [] { compute(1'000'000); }, false);
    }
    const std::chrono::duration<double, std::micro> span{2 * first_calls.median()};
    const auto steps = static_cast<std::int64_t>(1e6 * span.count() / million_steps.median());

    for (int repeat = 0; repeat < place_->run->repeats; ++repeat) {
      time(result.call, blocking);
      take_turns(result.sleep, [&] { std::this_thread::sleep_for(span); });
      take_turns(result.computation, [&] { compute(steps); });
    }
    result.wrong = tally(wrong_, MPI_SUM);
    return result;
  }

 private:
  static rondo::options with_thread(rondo::options settings) {
    settings.progress_thread = true;
    return settings;
  }

  void take_turns(overlap::beside& figures, const std::invocable auto& work) {
    const auto both = [&](const rondo::mpi::communicator& comm) {
      rondo::request started = rondo::iallreduce(comm, input_, output_, rondo::sum);
      work();
      started.wait();
    };
    time(figures.alone, work, false);
    time(figures.without_thread, [&] { both(*place_->comm); });
    time(figures.with_thread, [&] { both(helped_); });
  }

  void time(timing& figures, const std::invocable auto& action, bool reduces = true) {
    const auto value = [number = place_->calls++](std::size_t i) {
      return static_cast<float>((i + static_cast<std::size_t>(number)) % 251);
    };
    const auto ranks = static_cast<float>(helped_.size());
    for (std::size_t i = 0; i < input_.size(); ++i)
      input_[i] = value(i) + static_cast<float>(helped_.rank());
    const std::int64_t start = place_->gate.line_up();
    action();
    const std::int64_t taken = now() - start;
    place_->gate.line_up();
    figures.microseconds.push_back(static_cast<double>(tally(taken, MPI_MAX)) / 1e3);
    for (std::size_t i = 0; i < output_.size() && reduces; ++i) {
      if (output_[i] != ranks * (value(i) + (ranks - 1) / 2)) ++wrong_;
    }
  }

  arena* place_;
  rondo::mpi::communicator helped_;
  std::vector<float> input_;
  std::vector<float> output_;
  std::int64_t wrong_ = 0;
};

}  // namespace bench
