// What the wave solver prints: its setting, its progress and its speed.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <iostream>
#include <optional>

#include <rondo/collectives.hpp>
#include <rondo/halo.hpp>

#include "../progress_bar.hpp"
#include "../stopwatch.hpp"
#include "wave_flags.hpp"

namespace examples {

class wave_report {
 public:
  wave_report(const rondo::grid<2>& cells, const wave_flags& flags)
      : cells_(cells.whole().size()), steps_(flags.steps), style_(flags.progress) {
    if (cells.rank() != 0) return;
    std::cout << cells.extents()[0] << " x " << cells.extents()[1] << " cells on "
              << cells.processes()[0] << " x " << cells.processes()[1] << " ranks; " << flags.steps
              << (flags.scheme == wave_scheme::euler ? " Euler" : " symplectic") << " steps of "
              << flags.dt << "; halo " << flags.halo << '\n'
              << std::flush;
    if (style_ == progress_style::bar) bar_.emplace("wave", steps_, true);
  }

  /// Runs one step. Only the time spent here counts towards the rate.
  void time_step(std::invocable auto step) {
    stepping_.time(step);
    ++done_;
    if (bar_) bar_->show(done_);
    if (style_ == progress_style::lines && 10 * done_ / steps_ > 10 * (done_ - 1) / steps_) {
      std::cout << "step " << done_ << '/' << steps_ << '\n' << std::flush;
    }
  }

  /// Collective. The rate is the slowest rank's, and counts each cell once a step: work that a wide
  /// halo repeats is a cost.
  void finish(rondo::communicator auto& comm, const rondo::patch<2>& local,
              const rondo::tensor_view<const double, 2>& u) {
    bar_.reset();
    int overflowed = 0;
    rondo::for_each_cell(local.owned(), [&](std::int64_t i, std::int64_t j) {
      if (!std::isfinite(u(i, j))) overflowed = 1;
    });
    overflowed = rondo::allreduce(comm, overflowed, rondo::max);
    const double seconds = rondo::allreduce(comm, stepping_.seconds(), rondo::max);
    if (comm.rank() != 0) return;

    const double updates = static_cast<double>(cells_) * static_cast<double>(done_);
    std::cout << done_ << " steps in " << seconds << " s: " << (seconds > 0 ? updates / seconds : 0)
              << " cell updates/s\n"
              << std::flush;
    if (overflowed) std::cerr << "wave: warning: u overflowed, and holds infinity or NaN\n";
  }

 private:
  std::int64_t cells_;
  std::int64_t steps_;
  progress_style style_;
  std::optional<progress_bar> bar_;
  std::int64_t done_ = 0;
  stopwatch stepping_;
};

}  // namespace examples
