// Times rondo and MPI in turns.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <numeric>
#include <optional>
#include <vector>

#include "buffers.hpp"
#include "contender.hpp"
#include "result.hpp"
#include "round_trip.hpp"
#include "settings.hpp"

namespace bench {

/// Collective. Doubles the calls until they last long enough to average over. Going by the clock
/// rather than the size also suits an MPI that crawls when ranks share cores.
int pick_iterations(const settings& run, const std::invocable<int> auto& make_calls) {
  constexpr int fewest = 4;
  constexpr int most = 1024;

  int calls = fewest;
  for (; calls < most; calls *= 2) {
    const std::int64_t begin = now();
    make_calls(calls);
    if (tally(now() - begin, MPI_MAX) >= run.repeat_nanoseconds) break;
  }
  return calls;
}

inline int pick_iterations(const settings& run, contender& one) {
  return pick_iterations(run, [&](int calls) { one.run(calls, 0); });
}

/// Collective. A contender with its figures.
class entrant {
 public:
  entrant(arena& place, side who, const series& work, int length, buffers& memory,
          const rondo::mpi::communicator* other = nullptr, caller mpi = call_mpi)
      : calls_{place, who, work, length, memory, other, mpi}, checked_{place.run->check} {
    // The first call makes connections, plans and scratch, so it is untimed whatever the flags.
    calls_.run(1, 0);
    const settings& run = *place.run;
    figures_.iterations = run.iterations ? *run.iterations : pick_iterations(run, calls_);
    figures_.warm_ups = run.warm_ups.value_or((figures_.iterations + 3) / 4);
  }

  /// Returns a call's mean time in this repeat.
  double take_turn() {
    const auto times = calls_.run(figures_.warm_ups, figures_.iterations);
    const std::int64_t total = std::accumulate(times.begin(), times.end(), std::int64_t{0});
    return figures_.microseconds.emplace_back(static_cast<double>(total) / figures_.iterations /
                                              1e3);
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
/// back. Every other repeat goes backwards.
inline void take_turns(std::deque<entrant>& field, int repeat) {
  for (std::size_t i = 0; i < field.size(); ++i) {
    field[repeat % 2 == 1 ? i : field.size() - 1 - i].take_turn();
  }
}

/// Collective. `bounce`, if there is one, takes a turn in each repeat too.
inline row measure(arena& place, const series& work, int length, round_trip* bounce = nullptr) {
  const settings& run = *place.run;
  const int ranks = place.comm->size();
  std::vector<mpi_way> ways;
  if (run.with_mpi && mpi_can(work.what->kind, *work.type, run.in_place, run.root)) {
    ways = mpi_ways(work.how->kind, *work.what);
  }

  // Where they can, all sides use the very same pages. A copy would spoil the gaps of strided data.
  buffers memory{*place.comm, work.span_bytes(length), run.shared};
  std::optional<buffers> ordinary;
  std::optional<buffers> dense;
  if (!ways.empty() && run.shared) ordinary.emplace(*place.comm, work.span_bytes(length), false);
  if (run.floors && work.stride > 1) dense.emplace(*place.comm, length * work.type->size, false);

  std::deque<entrant> field;
  field.emplace_back(place, side::rondo, work, length, memory);
  for (const mpi_way& way : ways) {
    field.emplace_back(place, side::mpi, work, length, ordinary ? *ordinary : memory, nullptr,
                       way.make);
  }
  if (run.floors) {
    series plain = work;
    plain.stride = 1;
    field.emplace_back(place, side::copy, plain, length, dense ? *dense : memory);
  }
  timing trips;
  for (int repeat = 0; repeat < run.repeats; ++repeat) {
    take_turns(field, repeat);
    if (bounce) trips.microseconds.push_back(bounce->microseconds(place.gate));
  }

  row result{length * work.type->size, work.what->has_parts ? length / ranks : length,
             bus_factor(*work.what, ranks), field.front().finish(), std::nullopt};
  for (std::size_t i = 0; i < ways.size(); ++i) result.add_mpi(ways[i].name, field[i + 1].finish());
  if (run.floors) result.copy = field.back().finish();
  if (bounce) result.round_trip = trips;
  return result;
}

/// Collective. The series' type takes turns with the run's other type, on as many elements.
inline type_comparison compare_types(arena& place, const series& work, int length) {
  series other = work;
  other.type = place.run->other_type;
  buffers memory{*place.comm, std::max(work.span_bytes(length), other.span_bytes(length)), false};
  std::deque<entrant> field;
  field.emplace_back(place, side::rondo, work, length, memory);
  field.emplace_back(place, side::rondo, other, length, memory);
  for (int repeat = 0; repeat < place.run->repeats; ++repeat) take_turns(field, repeat);
  return {length * work.type->size, length, field.front().finish(), field.back().finish()};
}

}  // namespace bench
