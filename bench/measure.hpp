// Times rondo and MPI in turns.
#pragma once

#include <concepts>
#include <cstdint>
#include <numeric>
#include <optional>

#include "buffers.hpp"
#include "contender.hpp"
#include "result.hpp"
#include "settings.hpp"

namespace bench {

/// Collective. Doubles the calls until they last long enough to average over. Going by the clock
/// rather than the size also suits an MPI that crawls when ranks share cores.
int pick_iterations(const std::invocable<int> auto& make_calls) {
  constexpr int fewest = 4;
  constexpr int most = 1024;
  constexpr std::int64_t long_enough = 20'000'000;
  int calls = fewest;
  for (; calls < most; calls *= 2) {
    const std::int64_t begin = now();
    make_calls(calls);
    if (tally(now() - begin, MPI_MAX) >= long_enough) break;
  }
  return calls;
}

inline int pick_iterations(contender& one) {
  return pick_iterations([&](int calls) { one.run(calls, 0); });
}

/// Collective. A contender with its figures.
class entrant {
 public:
  entrant(arena& place, side who, const series& work, int length, buffers& memory)
      : calls_{place, who, work, length, memory}, checked_{place.run->check} {
    // The first call makes connections, plans and scratch, so it is untimed whatever the flags.
    calls_.run(1, 0);
    const settings& run = *place.run;
    figures_.iterations = run.iterations ? *run.iterations : pick_iterations(calls_);
    figures_.warm_ups = run.warm_ups.value_or((figures_.iterations + 3) / 4);
  }

  void take_turn() {
    const auto times = calls_.run(figures_.warm_ups, figures_.iterations);
    const std::int64_t total = std::accumulate(times.begin(), times.end(), std::int64_t{0});
    figures_.microseconds.push_back(static_cast<double>(total) / figures_.iterations / 1e3);
  }

  timing finish() {
    if (checked_) figures_.wrong = calls_.wrong();
    return figures_;
  }

 private:
  contender calls_;
  bool checked_;
  timing figures_;
};

/// Collective. The sides take turns by the repeat rather than by the call: a call leaves lines of
/// its buffers in other cores' caches, and the side that put them there should pay to get them
/// back.
inline row measure(arena& place, const series& work, int length) {
  const settings& run = *place.run;
  const int ranks = place.comm->size();
  const std::int64_t bytes = length * work.type->size;
  const bool with_mpi =
      run.with_mpi && mpi_can(work.what->kind, *work.type, run.in_place, run.root);

  // Where they can, both sides use the very same pages.
  buffers memory{*place.comm, bytes, run.shared};
  std::optional<buffers> ordinary;
  if (with_mpi && run.shared) ordinary.emplace(*place.comm, bytes, false);

  entrant ours{place, side::rondo, work, length, memory};
  std::optional<entrant> theirs;
  if (with_mpi) theirs.emplace(place, side::mpi, work, length, ordinary ? *ordinary : memory);
  for (int repeat = 0; repeat < run.repeats; ++repeat) {
    if (theirs && repeat % 2 == 0) theirs->take_turn();
    ours.take_turn();
    if (theirs && repeat % 2 == 1) theirs->take_turn();
  }

  row result{bytes, work.what->has_parts ? length / ranks : length, bus_factor(*work.what, ranks),
             ours.finish(), std::nullopt};
  if (theirs) result.mpi = theirs->finish();
  return result;
}

}  // namespace bench
