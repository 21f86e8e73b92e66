// rondo-sums: times exact_sum and exact_dot against a plain loop and MPI_Allreduce.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include <rondo/mpi.hpp>

#include "duel.hpp"
#include "program.hpp"
#include "system.hpp"

namespace {

/// Magnitudes are uniform in [0, 1), times a power of two from -spread to spread.
struct workload {
  const char* name;
  bool dot;
  int spread;
};

constexpr std::array workloads{
    workload{"sum, uniform in (-1, 1)", false, 0}, workload{"sum, 1e-10 to 1e10", false, 33},
    workload{"sum, 1e-308 to 1e301", false, 1023}, workload{"dot, uniform in (-1, 1)", true, 0},
    workload{"dot, 1e-10 to 1e10", true, 33},      workload{"dot, 1e-150 to 1e150", true, 498},
};

/// Terms that cancel in pairs, in shuffled order, and a remainder: the right answer is known.
struct terms {
  std::vector<double> x;
  std::vector<double> y;
  double remainder;
  double magnitude = 0;  ///< Of the largest term.

  terms(const workload& work, std::size_t count, int rank) : remainder{rank + 1.0} {
    std::mt19937_64 random{static_cast<std::uint64_t>(rank)};
    // Leaves room for the plain sum, which would otherwise overflow and could not be checked.
    std::uniform_int_distribution exponent{-work.spread, std::min(work.spread, 1000)};
    const auto draw = [&] {
      return std::ldexp(std::uniform_real_distribution{-1.0, 1.0}(random), exponent(random));
    };
    std::vector<std::array<double, 2>> all{{remainder, 1}};
    while (all.size() + 2 <= count) {
      const std::array pair{draw(), work.dot ? draw() : 1};
      all.insert(all.end(), {pair, {-pair[0], pair[1]}});
    }
    all.resize(count);
    std::ranges::shuffle(all, random);
    for (const auto& [left, right] : all) {
      x.push_back(left);
      if (work.dot) y.push_back(right);
      magnitude = std::max(magnitude, std::abs(left * right));
    }
  }
};

[[gnu::noinline]] double plain(const terms& data) {
  double own = 0;
  if (data.y.empty()) {
    for (const double term : data.x) own += term;
  } else {
    for (std::size_t i = 0; i < data.x.size(); ++i) own += data.x[i] * data.y[i];
  }
  double total = 0;
  MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

void measure(const rondo::mpi::communicator& comm, bench::starting_gate& gate, const workload& work,
             std::size_t count, int repeats) {
  const terms data{work, count, comm.rank()};
  double result = 0;
  const auto exact = [&] {
    result = work.dot ? rondo::exact_dot(comm, data.x, data.y) : rondo::exact_sum(comm, data.x);
  };
  const double answer = comm.size() * (comm.size() + 1) / 2.0;
  const double tolerance = 1e-12 * static_cast<double>(count) * comm.size() *
                           rondo::allreduce(comm, data.magnitude, rondo::max);
  const auto times = bench::duel(
      gate, repeats, [&] { result = 0; }, exact, [&] { result = plain(data); },
      [&](bool is_exact) { return std::abs(result - answer) <= (is_exact ? 0 : tolerance); });
  if (!times) throw examples::shared_error{std::string{"wrong result in: "} + work.name};
  if (comm.rank() != 0) return;
  std::printf("%-26s %10.1f %10.1f %14.2f\n", work.name, times->theirs, times->ours,
              times->ours / times->theirs);
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_benchmark("rondo-sums", argc, argv, [&](rondo::mpi::communicator& comm) {
    int count = 1'000'000;
    int repeats = 101;
    CLI::App app{"Times exact sums of doubles against a plain loop and MPI_Allreduce."};
    app.add_option("--count", count, "Terms on each rank")->check(CLI::Range(1, 1 << 28));
    app.add_option("--repeats", repeats, "Timed calls of each side")->check(CLI::Range(1, 1 << 20));
    bench::parse_same_flags(comm, app, argc, argv);

    bench::starting_gate gate;
    if (comm.rank() == 0) {
      const bench::system_info system{comm.size(), gate.machines(), bench::clock_cost()};
      std::printf("%s; %s; %s\nranks: %d; doubles on each: %d; median of %d calls\n\n",
                  system.processor.c_str(), system.mpi.c_str(), system.compiler.c_str(),
                  system.ranks, count, repeats);
      std::printf("%-26s %10s %10s %14s\n", "work", "plain, us", "exact, us", "exact / plain");
    }
    for (const workload& work : workloads) {
      measure(comm, gate, work, static_cast<std::size_t>(count), repeats);
    }
  });
}
