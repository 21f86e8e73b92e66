// Times rondo's collectives beside MPI's own, and checks every result.
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <rondo/mpi.hpp>

#include "command_line.hpp"
#include "common/program.hpp"
#include "json_report.hpp"
#include "measure.hpp"
#include "scratch.hpp"
#include "table.hpp"

namespace bench {
namespace {

/// Collective. Returns the number of wrong values from rondo.
std::int64_t run_all(rondo::mpi::communicator& comm, const settings& run,
                     std::int64_t resident_at_start) {
  arena place{&comm, &run};
  const system_info system{comm.size(), place.gate.machines(), clock_cost()};
  std::ostream out{comm.rank() == 0 ? std::cout.rdbuf() : nullptr};
  std::optional<json_report> json;
  examples::together(comm, [&] {
    if (comm.rank() == 0 && !run.json.empty()) json.emplace(system, run);
  });

  print_preamble(out, system, run);
  std::int64_t wrong = 0;
  for (const series& work : run.work) {
    if (run.scratch) {
      const footprint result = measure_scratch(place, work, resident_at_start);
      wrong += result.wrong.value_or(0);
      print_footprint(out, work, result);
      if (json) json->add(work, result);
      continue;
    }
    std::vector<row> rows;
    for (const int length : work.lengths) {
      const row& result = rows.emplace_back(measure(place, work, length));
      wrong += result.rondo.wrong.value_or(0);
      if (rows.size() == 1) print_heading(out, work, result.mpi.has_value());
      print_row(out, work, result);
    }
    print_summary(out, rows);
    if (json) json->add(work, rows);
  }
  out.flush();
  examples::together(comm, [&] {
    if (json) json->save();
  });
  return wrong;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  // At any higher thread level, an MPI may take locks that a plain MPI_Init would not.
  const rondo::mpi::environment env{argc, argv, MPI_THREAD_SINGLE};
  const std::int64_t resident_at_start = bench::resident_bytes();
  return examples::run_program("rondo-bench", argc, argv, [&](rondo::mpi::communicator& comm) {
    const bench::settings run = bench::read_command_line(comm, argc, argv);
    comm = rondo::mpi::communicator{MPI_COMM_WORLD, run.options};
    if (const std::int64_t wrong = bench::run_all(comm, run, resident_at_start); wrong > 0) {
      throw examples::shared_error("rondo gave " + std::to_string(wrong) + " wrong values");
    }
  });
} catch (const std::exception& error) {
  std::cerr << "rondo-bench: " << error.what() << '\n';
  return EXIT_FAILURE;
}
