// The damped wave equation in two dimensions: du/dt = v and dv/dt = L u - damping v, where L is a
// 9-point stencil and u is zero outside the grid.
//
// Each rank keeps K layers of its neighbours' cells. A step spoils the outermost layer that is
// still good, so one exchange lasts K steps. Whichever rank computes a cell does the same
// arithmetic on the same values, so the bits depend on neither the ranks nor K.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <rondo/halo.hpp>
#include <rondo/mpi.hpp>

#include "common/field_file.hpp"
#include "common/npy_input.hpp"
#include "common/picture_frames.hpp"
#include "common/program.hpp"
#include "common/raindrops.hpp"
#include "common/together.hpp"
#include "common/wave_flags.hpp"
#include "common/wave_report.hpp"

namespace {

using namespace examples;
using box = rondo::box<2>;
using field = rondo::tensor_view<double, 2>;

/// One rank's part of the surface. Cells outside the grid start at zero and are never written. No
/// cell reads another's v, so only u needs a second array.
struct surface {
  explicit surface(const rondo::cell<2>& extents)
      : storage(static_cast<std::size_t>(3 * extents[0] * extents[1])),
        u(storage.data(), extents),
        v(u.data() + u.size(), extents),
        next_u(v.data() + v.size(), extents) {}

  std::vector<double> storage;
  field u, v, next_u;
};

/// One step on some cells. The schemes differ only in which v moves u.
void update(surface& water, const box& cells, const wave_flags& flags) {
  const double dt = flags.dt;
  const double damping = flags.damping;
  const bool moves_by_old_v = flags.scheme == wave_scheme::euler;
  for (std::int64_t i = cells.lower[0]; i < cells.upper[0]; ++i) {
    const double* const above = &water.u(i - 1, 0);
    const double* const u = &water.u(i, 0);
    const double* const below = &water.u(i + 1, 0);
    double* const v = &water.v(i, 0);
    double* const next_u = &water.next_u(i, 0);
    for (std::int64_t j = cells.lower[1]; j < cells.upper[1]; ++j) {
      const double edges = (above[j] + below[j]) + (u[j - 1] + u[j + 1]);
      const double corners = (above[j - 1] + below[j - 1]) + (above[j + 1] + below[j + 1]);
      const double stencil = edges + 0.5 * corners - 6 * u[j];
      const double next_v = v[j] + dt * (stencil - damping * v[j]);
      next_u[j] = u[j] + dt * (moves_by_old_v ? v[j] : next_v);
      v[j] = next_v;
    }
  }
}

/// The eigenvalues of -L approach 8, and a symplectic step damps the mode with eigenvalue m while
/// m dt^2 + 2 damping dt < 4. No step is short enough for Euler's scheme without damping.
void check_time_step(const wave_flags& flags) {
  const double limit = 2 / (flags.damping / 2 + std::hypot(flags.damping / 2, std::sqrt(8.0)));
  if (flags.scheme == wave_scheme::euler || flags.dt <= limit) return;
  throw shared_error("--dt " + exact_text(flags.dt) + " is unstable: with --damping " +
                     exact_text(flags.damping) + ", the time step's limit is " + exact_text(limit));
}

/// Layers beyond the far side of the grid would hold nothing, and an axis that is not divided needs
/// only its border of zeros.
rondo::patch<2> patch_with_halo(const rondo::grid<2>& cells, std::int64_t layers) {
  const auto width = [&](std::size_t axis) {
    return cells.processes()[axis] == 1 ? 1 : std::min(layers, cells.extents()[axis]);
  };
  return rondo::patch<2>(cells, {width(0), width(1)});
}

/// The cells of `outer` that are not in `inner`: above, below, to the left and to the right.
std::array<box, 4> around(const box& inner, const box& outer) {
  return {outer & box{outer.lower, {inner.lower[0], outer.upper[1]}},
          outer & box{{inner.upper[0], outer.lower[1]}, outer.upper},
          outer & box{{inner.lower[0], outer.lower[1]}, {inner.upper[0], inner.lower[1]}},
          outer & box{{inner.lower[0], inner.upper[1]}, {inner.upper[0], outer.upper[1]}}};
}

/// Takes the step with this number, counted from zero.
void advance(surface& water, const rondo::patch<2>& local, rondo::halo& exchange, int step,
             const wave_flags& flags) {
  // Each later step before the next exchange needs one more layer from this one.
  const int later = std::min(flags.halo - step % flags.halo, flags.steps - step) - 1;
  const box inside = local.to_local(local.grid().whole());
  const box needed = local.owned().empty() ? box{} : local.owned().grown(later) & inside;
  if (step % flags.halo == 0) {
    exchange.start(water.u, water.v);
    update(water, local.interior(), flags);  // None of these cells is sent, so v may change.
    exchange.wait();
    for (const box& strip : around(local.interior(), needed)) update(water, strip, flags);
  } else {
    update(water, needed, flags);
  }
  std::swap(water.u, water.next_u);
}

void simulate(rondo::communicator auto& comm, const wave_flags& flags) {
  check_time_step(flags);
  std::optional<npy_input> input;
  if (!flags.input.empty()) together(comm, [&] { input.emplace(flags.input, flags.size); });
  if (!flags.output.empty()) check_writable(comm, flags.output);

  const rondo::grid<2> cells(
      comm, input ? input->extents() : flags.size.value_or(wave_flags::default_size));
  const rondo::patch<2> local = patch_with_halo(cells, flags.halo);
  surface water = together(comm, [&] { return surface(local.extents()); });
  together(comm, [&] {
    input ? input->read(local, water.u) : add_raindrops(local, water.u, flags.seed);
  });
  rondo::halo exchange(comm, local, rondo::fields(water.u, water.v), rondo::ghosts::all);

  int frame = 0;
  const auto take_picture = [&](int steps_done) {
    const bool due = steps_done % flags.frame_every == 0 || steps_done == flags.steps;
    if (due && !flags.frames.empty()) write_frame(comm, local, water.u, flags.frames, frame++);
  };
  take_picture(0);
  wave_report report(cells, flags);
  for (int step = 0; step < flags.steps; ++step) {
    report.time_step([&] { advance(water, local, exchange, step, flags); });
    take_picture(step + 1);
  }
  report.finish(comm, local, water.u);
  if (!flags.output.empty()) write_npy(comm, local, water.u, flags.output);
}

}  // namespace

int main(int argc, char** argv) {
  return run_program("wave", argc, argv, [&](rondo::mpi::communicator& comm) {
    simulate(comm, parse_wave_flags(comm, argc, argv));
  });
}
