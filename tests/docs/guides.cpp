// The samples of the porting and training guides that are not whole programs.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "rondo/mpi.hpp"
#include "rondo/train.hpp"
#include "support/catch.hpp"

// sample: guides/porting/c-and-fortran

namespace guides {

namespace train = rondo::train;
using doubles = std::vector<double>;

TEST_CASE("counts, some waits, a cancel and a call from C") {
  const auto& comm = rondo::mpi::attach(MPI_COMM_WORLD);
  const int from = 1 - comm.rank();
  const doubles own(3, comm.rank() + 1);
  const doubles other(3, from + 1);
  std::array sends{rondo::isend(comm, own, from), rondo::isend(comm, own, from),
                   rondo::isend(comm, own, from)};
  // sample: guides/porting/mpi_get_count
  CHECK((count == 3 && buffer[2] == other[2] && got.source == from && exact == other));

  const std::vector sources{from, rondo::no_rank};
  std::vector<doubles> parts(2);
  std::vector<doubles> used;
  const auto use = [&](const doubles& part) { used.push_back(part); };
  // sample: guides/porting/mpi_waitsome
  std::ranges::sort(used);
  CHECK(used == std::vector<doubles>{{}, other});
  rondo::wait_all(sends);

  int stop = 0;
  // sample: guides/porting/mpi_cancel
  CHECK(exact_total(MPI_Comm_c2f(MPI_COMM_WORLD), own.data(), 3) == 9);
}

/// The loss is half the squared distance from a point whose mean over all samples is (0.5, 2).
double backward(std::span<const std::int64_t> batch, std::span<const double> w,
                std::span<double> dw) {
  std::ranges::fill(dw, 0.0);
  const auto size = static_cast<double>(batch.size());
  double loss = 0;
  for (const std::int64_t sample : batch) {
    const double first = w[0] - static_cast<double>(sample % 2);
    const double second = w[1] - static_cast<double>(sample % 5);
    dw[0] += first / size;
    dw[1] += second / size;
    loss += (first * first + second * second) / (2 * size);
  }
  return loss;
}

void update(std::span<double> w, std::span<double> velocity, std::span<const double> dw) {
  for (std::size_t i = 0; i < w.size(); ++i) {
    velocity[i] = 0.5 * velocity[i] + dw[i];
    w[i] -= 0.01 * velocity[i];
  }
}

TEST_CASE("the serial loop converges") {
  doubles w(2);
  doubles dw(2);
  doubles velocity(2);
  const int epochs = 20;
  std::mt19937 random{1};
  // sample: guides/training/the-serial-loop
  CHECK((std::abs(w[0] - 0.5) < 0.1 && std::abs(w[1] - 2) < 0.1));
}

/// Trains up to that epoch, from the checkpoint if there is one.
doubles train_sharded(const rondo::mpi::communicator& comm, int epochs, const char* path) {
  doubles w(2);
  doubles dw(2);
  train::shards data{comm, {.samples = 100, .batch = 48 / comm.size()}};
  train::checkpoint state{comm};
  state.add("w", w);
  state.add("position", data.position());
  // sample: guides/training/sharding-the-optimizer
  const bool resumed = state.resume(path);
  while (data.position().epoch < epochs) {
    train::weighted_mean loss;
    while (const auto step = data.next()) {
      // sample: guides/training/sharding-the-optimizer-2
    }
    CHECK(loss.over_ranks(comm).value() > 0);
  }
  if (!resumed) state.save(path);
  return w;
}

TEST_CASE("a sharded optimizer resumes on other ranks") {
  const auto& comm = rondo::mpi::attach(MPI_COMM_WORLD);
  const char* const path = "sharded.checkpoint";
  if (comm.rank() == 0) std::filesystem::remove(path);
  train_sharded(comm, 1, path);
  const doubles got = train_sharded(rondo::mpi::attach(MPI_COMM_SELF), 2, path);
  rondo::barrier(comm);
  if (comm.rank() == 0) std::filesystem::remove(path);

  doubles wanted(2);
  doubles dw(2);
  doubles velocity(2);
  for (train::shards data{{.samples = 100, .batch = 48}}; data.position().epoch < 2;) {
    while (const auto step = data.next()) {
      backward(step->samples, wanted, dw);
      update(wanted, velocity, dw);
    }
  }
  CHECK((std::abs(got[0] - wanted[0]) < 1e-12 && std::abs(got[1] - wanted[1]) < 1e-12));
}

}  // namespace guides
