// Times a halo exchange of doubles on 2 ranks, beside the two usual ways to write one with MPI.
#include <array>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include <rondo/halo.hpp>
#include <rondo/mpi.hpp>

#include "common/flags.hpp"
#include "mpi_halo.hpp"
#include "program.hpp"
#include "result.hpp"
#include "starting_gate.hpp"

namespace bench {
namespace {

struct method {
  int repeats = 21;
  int calls = 100;
};

/// One shape, split along one periodic axis, with one layer of ghosts.
template <std::size_t D>
class halo_trial {
 public:
  halo_trial(const rondo::mpi::communicator& comm, starting_gate& gate, int side, std::size_t axis)
      : gate_{&gate},
        axis_{axis},
        local_{make_grid(comm, side, axis)},
        u_{local_.extents()},
        plan_{comm, local_, u_},
        theirs_{u_.view(), axis, 1 - comm.rank()} {}

  /// Collective: rondo's times, the hand-packed exchange's, and that with subarray types. They take
  /// turns by the repeat, and each goes first as often.
  std::array<timing, 3> measure(const method& how) {
    std::array<timing, 3> sides;
    for (int turn = 0; turn < 3 * how.repeats; ++turn) {
      const auto side = static_cast<std::size_t>((turn + turn / 3) % 3);
      std::vector<std::int64_t> times(static_cast<std::size_t>(how.calls));
      for (int warm_up = 0; warm_up <= how.calls / 4; ++warm_up) call_once(side);
      for (std::int64_t& time : times) time = call_once(side);
      tally(times, MPI_MAX);
      const auto total =
          static_cast<double>(std::accumulate(times.begin(), times.end(), std::int64_t{0}));
      sides.at(side).microseconds.push_back(total / how.calls / 1e3);
    }
    if (tally(wrong_, MPI_SUM) > 0) throw examples::shared_error("some ghosts were wrong");
    return sides;
  }

 private:
  static rondo::grid<D> make_grid(const rondo::mpi::communicator& comm, int side,
                                  std::size_t axis) {
    rondo::cell<D> extents{};
    rondo::grid_options<D> settings;
    extents.fill(side);
    settings.processes.fill(1);
    extents[axis] *= settings.processes[axis] = 2;
    settings.periodic[axis] = true;
    return {comm, extents, settings};
  }

  /// Visits the layers at this distance inside both ends of the split axis, with the values due
  /// there.
  void for_layers(std::int64_t depth, const std::invocable<double&, double> auto& visit) {
    for (const std::int64_t position : {depth, local_.extents()[axis_] - 1 - depth}) {
      rondo::box<D> layer = local_.owned();
      layer.lower[axis_] = position;
      layer.upper[axis_] = position + 1;
      const std::int64_t length = local_.grid().extents()[axis_];
      const std::int64_t along = (local_.to_global(layer).lower[axis_] + length) % length;
      std::int64_t number = (calls_ * length + along) * layer.size();
      rondo::for_each_cell(layer,
                           [&](auto... at) { visit(u_(at...), static_cast<double>(number++)); });
    }
  }

  std::int64_t call_once(std::size_t side) {
    ++calls_;
    for_layers(1, [](double& cell, double value) { cell = value; });
    const std::int64_t start = gate_->line_up();
    if (side == 0) plan_.run(u_);
    if (side == 1) theirs_.run_packed();
    if (side == 2) theirs_.run_typed();
    const std::int64_t time = now() - start;
    gate_->line_up();
    for_layers(0, [&](double& cell, double value) { wrong_ += cell != value ? 1 : 0; });
    return time;
  }

  starting_gate* gate_;
  std::size_t axis_;
  rondo::patch<D> local_;
  rondo::tensor<double, D> u_;
  rondo::halo plan_;
  mpi_halo<D> theirs_;
  std::int64_t calls_ = 0;
  std::int64_t wrong_ = 0;
};

template <std::size_t D>
void measure_shape(const rondo::mpi::communicator& comm, starting_gate& gate, int side,
                   const method& how, std::ostream& out, std::vector<row>& rows) {
  for (std::size_t axis = 0; axis < D; ++axis) {
    const auto [ours, packed, typed] = halo_trial<D>{comm, gate, side, axis}.measure(how);
    const row& result =
        rows.emplace_back(row{0, 0, 0, ours, packed.median() < typed.median() ? packed : typed});
    out << std::setw(6) << side << '^' << D << std::setw(6) << axis << std::setw(11)
        << ours.median() << std::setw(11) << packed.median() << std::setw(11) << typed.median()
        << std::setw(8) << result.ratio().value_or(0) << std::endl;
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_benchmark("rondo-halo", argc, argv, [&](rondo::mpi::communicator& comm) {
    bench::method how;
    CLI::App app("Times a halo exchange beside hand-written MPI, and checks every ghost.");
    app.add_option("--repeats", how.repeats, "The time shown is their median")
        ->check(examples::whole_number(1, 10000));
    app.add_option("-n,--iters", how.calls, "Timed calls in a repeat; a fifth as many in 3D")
        ->check(examples::whole_number(1, 100000));
    bench::parse_same_flags(comm, app, argc, argv);
    if (comm.size() != 2) throw examples::shared_error("it needs exactly 2 ranks");

    bench::starting_gate gate;
    std::ostream out{comm.rank() == 0 ? std::cout.rdbuf() : nullptr};
    out << std::fixed << std::setprecision(2)
        << "# Times are in us. The ratio is the better of MPI's over rondo's.\n"
        << "# a rank  axis      rondo     packed   subarray   ratio\n";
    std::vector<bench::row> rows;
    for (const int side : {64, 2048}) bench::measure_shape<2>(comm, gate, side, how, out, rows);
    how.calls = (how.calls + 4) / 5;
    for (const int side : {16, 192}) bench::measure_shape<3>(comm, gate, side, how, out, rows);
    const auto summary = bench::summarize(rows).value_or(bench::ratio_summary{});
    out << "# geometric mean of the ratios " << summary.geometric_mean << ", lowest "
        << summary.lowest << '\n';
  });
}
