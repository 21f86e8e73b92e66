// Times several ways to do the same work on a stream, in turns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <rondo/mpi.hpp>
#include <rondo/nccl.hpp>

#include "../measure.hpp"
#include "common/together.hpp"
#include "raw.hpp"

namespace bench {

/// What the races of a run have in common. Making it is collective.
struct track {
  track(const rondo::mpi::communicator& ranks, const settings& flags) : host{&ranks}, run{&flags} {}

  /// Collective. Throws on all ranks if any is out of memory.
  rondo::tensor<std::byte, 1, rondo::device_space> allocate(std::int64_t bytes) const {
    return examples::together(
        *host, [&] { return rondo::tensor<std::byte, 1, rondo::device_space>(bytes); });
  }

  const rondo::mpi::communicator* host;
  const settings* run;
  starting_gate gate{};
  owned<cudaStream_t> stream = make_stream();
  owned<ncclComm_t> blocking = make_blocking_communicator(host->rank(), host->size());
  rondo::nccl::communicator wrapping{*host, blocking.get(), stream.get()};
  rondo::nccl::communicator own{*host, stream.get()};
  /// Each turn's data differs from the last one's, so that nobody passes on a leftover result.
  std::int64_t turns = 0;
};

struct runner {
  std::function<void()> call;
  /// Whose `synchronize` waits for the calls. With none, CUDA's does.
  const rondo::nccl::communicator* comm;
  /// Collective. Both are untimed, and come before and after the timed calls of a turn.
  std::function<void()> prepare;
  std::function<std::int64_t()> count_wrong;
};

/// Collective. As in nccl-tests, a turn puts its calls on the stream one after another and waits
/// once, so a call's time is the host's or the GPU's, whichever is longer. All make as many calls
/// as suit the first, and the order of their turns rotates.
inline std::vector<timing> race(track& place, const std::vector<runner>& runners) {
  const settings& run = *place.run;
  const auto make_calls = [&](const runner& one, int calls) {
    for (int i = 0; i < calls; ++i) one.call();
    one.comm ? one.comm->synchronize() : check(cudaStreamSynchronize(place.stream.get()));
  };
  runners.front().prepare();
  // The first call makes connections and scratch, so it is untimed whatever the flags.
  for (const runner& each : runners) make_calls(each, 1);

  timing blank;
  blank.iterations =
      run.iterations ? *run.iterations
                     : pick_iterations(run, [&](int calls) { make_calls(runners.front(), calls); });
  blank.warm_ups = run.warm_ups.value_or((blank.iterations + 3) / 4);
  std::vector<timing> figures(runners.size(), blank);
  for (std::size_t turn = 0; turn < static_cast<std::size_t>(run.repeats) * runners.size();
       ++turn) {
    const std::size_t who = (turn + turn / runners.size()) % runners.size();
    make_calls(runners[who], blank.warm_ups);
    ++place.turns;
    if (run.check) runners[who].prepare();

    const std::int64_t start = place.gate.line_up();
    make_calls(runners[who], blank.iterations);
    const std::int64_t time = tally(now() - start, MPI_MAX);
    timing& own = figures[who];
    own.microseconds.push_back(static_cast<double>(time) / blank.iterations / 1e3);
    if (run.check) own.wrong = own.wrong.value_or(0) + tally(runners[who].count_wrong(), MPI_SUM);
  }
  return figures;
}

}  // namespace bench
