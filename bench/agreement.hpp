// Times rondo with agreement on and off, in turns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "measure.hpp"

namespace bench {

/// Collective. Where a communicator's pages lie moves its time by more than agreement does, so each
/// repeat has a new pair. They go on, off, off, on, which cancels a drift in the machine's speed.
inline agreement_cost measure_agreement(arena& place, const series& work, int length) {
  const settings& run = *place.run;
  agreement_cost result{length * work.type->size, {}, {}};
  buffers memory{*place.comm, work.span_bytes(length), false};
  contender trial{place, side::rondo, work, length, memory};
  trial.run(1, 0);
  const int calls = run.iterations ? *run.iterations : pick_iterations(run, trial) / 4;
  const int warm_ups = run.warm_ups.value_or(4 + calls / 4);

  for (int repeat = 0; repeat < run.repeats; ++repeat) {
    rondo::options first = run.options;
    rondo::options second = run.options;
    (repeat % 2 == 0 ? first : second).agreement = false;
    const std::array<rondo::mpi::communicator, 2> pair{
        rondo::mpi::communicator{MPI_COMM_WORLD, first},
        rondo::mpi::communicator{MPI_COMM_WORLD, second}};
    std::array<contender, 2> sides{{{place, side::rondo, work, length, memory, pair.data()},
                                    {place, side::rondo, work, length, memory, &pair[1]}}};
    std::array<std::int64_t, 2> totals{};
    for (const std::size_t which : {0U, 1U, 1U, 0U}) {
      const auto times = sides.at(which).run(warm_ups, calls);
      totals.at(which) += std::accumulate(times.begin(), times.end(), std::int64_t{0});
    }
    for (const std::size_t which : {0U, 1U}) {
      timing& figures = (which == 0 ? first : second).agreement ? result.on : result.off;
      figures.microseconds.push_back(static_cast<double>(totals.at(which)) / (2 * calls) / 1e3);
      if (run.check) figures.wrong = figures.wrong.value_or(0) + sides.at(which).wrong();
    }
  }
  return result;
}

}  // namespace bench
