// rondo-fusion: times a grouped allreduce of many small tensors against one of the same bytes.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <span>
#include <vector>

#include <rondo/mpi.hpp>
#include <rondo/train/fusion.hpp>

#include "program.hpp"
#include "starting_gate.hpp"
#include "system.hpp"
#include "tally.hpp"

namespace {

struct contender {
  const char* name;
  std::vector<std::span<float>> tensors;
  std::function<void()> call;
  std::vector<std::int64_t> times{};
};

/// Small integers, whose sum over the ranks is exact.
float value(std::size_t position, int rank) {
  return static_cast<float>(position % 251) + static_cast<float>(rank);
}

/// Rewrites the input, times one call, and says whether its result was right.
bool take_turn(const rondo::mpi::communicator& comm, bench::starting_gate& gate, contender& each) {
  std::size_t position = 0;
  for (const std::span<float> tensor : each.tensors) {
    for (float& element : tensor) element = value(position++, comm.rank());
  }
  const std::int64_t start = gate.line_up();
  each.call();
  each.times.push_back(bench::now() - start);
  gate.line_up();  // A rank that checked at once would disturb one that is still being timed.

  const auto ranks = static_cast<float>(comm.size());
  bool right = true;
  position = 0;
  for (const std::span<float> tensor : each.tensors) {
    for (const float element : tensor) {
      right &= element == ranks * value(position++, 0) + ranks * (ranks - 1) / 2;
    }
  }
  return right;
}

/// Collective. Each call's time is that of the slowest rank.
double median_microseconds(std::vector<std::int64_t>& times) {
  bench::tally(times, MPI_MAX);
  std::ranges::sort(times);
  return static_cast<double>(times[times.size() / 2]) / 1e3;
}

void measure(const rondo::mpi::communicator& comm, bench::starting_gate& gate, std::size_t count,
             std::size_t length, int repeats) {
  std::vector<float> whole(count * length);
  std::vector<std::vector<float>> tensors(count, std::vector<float>(length));
  const std::vector<std::span<float>> spans(tensors.begin(), tensors.end());
  rondo::train::fusion plan{comm, tensors};
  std::array contenders{
      contender{"one allreduce", {whole}, [&] { rondo::allreduce(comm, whole, rondo::sum); }},
      contender{"fusion::allreduce", spans, [&] { plan.allreduce(rondo::sum); }},
      contender{"grouped_allreduce", spans,
                [&] { rondo::train::grouped_allreduce(comm, tensors, rondo::sum); }},
      contender{"an allreduce for each", spans,
                [&] {
                  for (std::vector<float>& each : tensors) rondo::allreduce(comm, each, rondo::sum);
                }},
  };

  // Each goes first in its turn.
  int wrong = 0;
  for (std::size_t round = 0; round < static_cast<std::size_t>(repeats); ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      wrong += take_turn(comm, gate, contenders[(round + i) % contenders.size()]) ? 0 : 1;
    }
  }
  if (bench::tally(wrong, MPI_SUM) > 0) throw examples::shared_error{"a result was wrong"};

  const double single = median_microseconds(contenders.front().times);
  for (contender& each : contenders) {
    const double time = median_microseconds(each.times);
    if (comm.rank() == 0) std::printf("%-22s %10.1f %16.2f\n", each.name, time, time / single);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_benchmark("rondo-fusion", argc, argv, [&](rondo::mpi::communicator& comm) {
    int count = 1000;
    int length = 256;
    int repeats = 501;
    CLI::App app{"Times a grouped allreduce against one allreduce of the same bytes."};
    app.add_option("--tensors", count, "Tensors, each allocated on its own")
        ->check(CLI::Range(1, 1 << 16));
    app.add_option("--floats", length, "Floats in each tensor")->check(CLI::Range(1, 1 << 16));
    app.add_option("--repeats", repeats, "Timed calls of each kind")->check(CLI::Range(1, 1 << 20));
    bench::parse_same_flags(comm, app, argc, argv);

    bench::starting_gate gate;
    if (comm.rank() == 0) {
      const bench::system_info system{comm.size(), gate.machines(), bench::clock_cost()};
      std::printf("%s; %s; %s\nranks: %d; %d tensors of %d floats; median of %d calls\n\n",
                  system.processor.c_str(), system.mpi.c_str(), system.compiler.c_str(),
                  system.ranks, count, length, repeats);
      std::printf("%-22s %10s %16s\n", "call", "time, us", "/ one allreduce");
    }
    measure(comm, gate, static_cast<std::size_t>(count), static_cast<std::size_t>(length), repeats);
  });
}
