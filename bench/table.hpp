// The results as text. As in nccl-tests, every line that is not a result starts with '#'.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <optional>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "cliffs.hpp"
#include "result.hpp"
#include "settings.hpp"
#include "system.hpp"

namespace bench {

inline std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

inline std::string time_text(double microseconds) {
  if (microseconds < 10) return fixed(microseconds, 3);
  return fixed(microseconds, microseconds < 1000 ? 2 : 0);
}

inline std::string wrong_text(std::optional<std::int64_t> wrong) {
  return wrong ? std::to_string(*wrong) : "N/A";
}

inline constexpr std::array usual_widths{10, 10, 8, 7, 9, 6, 7, 7, 6, 9, 6, 6, 7};

inline void print_cells(std::ostream& out, char mark, const std::vector<std::string>& cells,
                        std::span<const int> widths = usual_widths) {
  out << mark;
  for (std::size_t i = 0; i < cells.size(); ++i) out << ' ' << std::setw(widths[i]) << cells[i];
  out << '\n' << std::flush;
}

inline void print_preamble(std::ostream& out, const system_info& system, const settings& run) {
  out << "# rondo-bench " << run.arguments << "\n# " << system.ranks << " rank(s) on "
      << system.machines << " machine(s), rank 0 on CPUs " << system.first_rank_cpus << " of "
      << system.processor << "\n# " << system.mpi << ", " << system.compiler << '\n';
  for (const std::string& name : run.variables) {
    out << "# " << name << '=' << variable_value(name) << '\n';
  }
  if (run.subject != measurement::against_mpi) return;
  out << "# Times are the slowest rank's, and the median of " << run.repeats
      << " repeat(s). Both sides' include " << fixed(system.clock_nanoseconds, 0)
      << " ns for the clock.\n# The spread is the range of the repeats. The ratio is MPI's time "
         "over rondo's.\n";
}

inline std::string title(const series& work) {
  std::string text{work.what->name};
  (text += ", ") += work.algorithm->name;
  if (work.how->kind != form::blocking) (text += ", ") += work.how->name;
  return text;
}

inline void print_heading(std::ostream& out, const series& work, bool with_mpi) {
  std::vector<std::string> names{"size",   "count",  "type",  "op",     "time",
                                 "spread", "algbw",  "busbw", "#wrong", "MPI time",
                                 "spread", "#wrong", "ratio"};
  std::vector<std::string> units{"(B)", "(elements)", "", "", "(us)", "(%)", "(GB/s)", "(GB/s)"};
  if (with_mpi) {
    units.insert(units.end(), {"", "(us)", "(%)"});
  } else {
    names.resize(units.size() + 1);
  }
  out << "#\n# " << title(work) << '\n';
  print_cells(out, '#', names);
  print_cells(out, '#', units);
}

inline void print_row(std::ostream& out, const series& work, const row& result) {
  const timing& ours = result.rondo;
  std::vector<std::string> cells{std::to_string(result.bytes),
                                 std::to_string(result.count),
                                 std::string{work.type_name()},
                                 std::string{work.reduction_name()},
                                 time_text(ours.median()),
                                 fixed(100 * ours.spread(), 0),
                                 fixed(result.algorithm_bandwidth(ours), 2),
                                 fixed(result.bus_bandwidth(ours), 2),
                                 wrong_text(ours.wrong)};
  if (result.mpi) {
    cells.insert(cells.end(),
                 {time_text(result.mpi->median()), fixed(100 * result.mpi->spread(), 0),
                  wrong_text(result.mpi->wrong), fixed(result.ratio().value_or(0), 2)});
  }
  print_cells(out, ' ', cells);
}

inline void print_floors(std::ostream& out, const row& result) {
  if (!result.copy) return;
  const auto print = [&](const char* name, const timing& floor) {
    out << name << time_text(floor.median()) << " us (rondo takes "
        << fixed(result.rondo.median() / floor.median(), 2) << "x)";
  };
  out << "# " << std::setw(10) << result.bytes << " B:";
  print(" memcpy ", *result.copy);
  if (result.round_trip) print(", cache line's round trip ", *result.round_trip);
  out << '\n';
}

inline void print_summary(std::ostream& out, std::span<const row> rows) {
  for (const row& each : rows) print_floors(out, each);
  if (!rows.empty() && !rows.front().mpi_way.empty()) {
    out << "# MPI's way, by size";
    for (const row& each : rows) out << (&each == rows.data() ? ": " : ", ") << each.mpi_way;
    out << '\n';
  }
  for (const cliff& each : find_cliffs(rows)) {
    out << "# cliff: from " << each.from_bytes << " B to " << each.to_bytes << " B, rondo's time "
        << (each.factor < 1 ? "falls to " : "jumps to ") << fixed(each.factor, 2) << "x\n";
  }
  const auto summary = summarize(rows);
  if (!summary || rows.size() < 2) return;
  out << "# geometric mean of the ratios " << fixed(summary->geometric_mean, 2) << ", lowest "
      << fixed(summary->lowest, 2) << '\n';
}

inline void print_comparison_heading(std::ostream& out, const series& work,
                                     const type_info& other) {
  out << "#\n# " << title(work) << ": the time of " << work.type_name() << " over that of "
      << other.name << ", for as many elements\n";
  print_cells(out, '#',
              {"size (B)", "count", "time", "spread", "other", "spread", "#wrong", "share"});
}

inline void print_row(std::ostream& out, const type_comparison& result) {
  print_cells(out, ' ',
              {std::to_string(result.bytes), std::to_string(result.count),
               time_text(result.first.median()), fixed(100 * result.first.spread(), 0),
               time_text(result.other.median()), fixed(100 * result.other.spread(), 0),
               wrong_text(wrong_in(result.first, result.other)), fixed(result.fraction(), 2)});
}

inline void print_agreement_heading(std::ostream& out, const series& work) {
  out << "#\n# " << title(work) << ", " << work.type_name()
      << ": agreement on and off. The cost is the median of the repeats', with its standard "
         "error.\n";
  print_cells(out, '#', {"size (B)", "on (us)", "off (us)", "cost %", "error %", "#wrong"});
}

inline void print_row(std::ostream& out, const agreement_cost& result) {
  const auto [cost, error] = result.cost();
  print_cells(
      out, ' ',
      {std::to_string(result.bytes), time_text(result.on.median()), time_text(result.off.median()),
       fixed(100 * cost, 1), fixed(100 * error, 1), wrong_text(result.wrong())});
}

inline void print_row(std::ostream& out, const overlap& result) {
  out << "#\n# allreduce of " << result.bytes << " B takes " << time_text(result.call.median())
      << " us alone, with " << result.wrong
      << " wrong. Started before other work, it is hidden by:\n";
  for (const auto& [name, work] : {std::pair{"sleep (core free)", &result.sleep},
                                   {"computation (no core free)", &result.computation}}) {
    out << "  " << time_text(work->alone.median()) << " us of " << name << ": "
        << fixed(100 * result.hidden(*work, work->with_thread), 0) << "% with the progress thread ("
        << time_text(work->with_thread.median()) << " us in all), "
        << fixed(100 * result.hidden(*work, work->without_thread), 0) << "% without ("
        << time_text(work->without_thread.median()) << " us)\n";
  }
}

inline void print_footprint(std::ostream& out, const series& work, const footprint& result) {
  out << "  " << title(work) << ", " << result.bytes << " B of " << work.type_name() << ": "
      << fixed(static_cast<double>(result.growth) / (1 << 20), 1)
      << " MiB a rank beyond the buffers, " << wrong_text(result.wrong) << " wrong\n";
}

}  // namespace bench
