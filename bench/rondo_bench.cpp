// Times rondo's collectives beside MPI's own, and checks every result.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/mpi.hpp>

#include "agreement.hpp"
#include "command_line.hpp"
#include "common/device.hpp"
#include "common/program.hpp"
#include "json_report.hpp"
#include "measure.hpp"
#include "overlap.hpp"
#include "scratch.hpp"
#include "table.hpp"
#include "tune/tune.hpp"

namespace bench {
namespace {

/// Where the results go, on rank 0.
struct reports {
  std::ostream out;
  std::optional<json_report> json{};
};

// These five are collective, and return the number of wrong values from rondo.

std::int64_t run_against_mpi(arena& place, const series& work, reports& to) {
  std::int64_t wrong = 0;
  std::vector<row> rows;
  std::optional<round_trip> bounce;
  if (place.run->floors && !bounce.emplace().is_possible()) bounce.reset();
  for (const int length : work.lengths) {
    const row& result =
        rows.emplace_back(measure(place, work, length, bounce ? &*bounce : nullptr));
    wrong += result.rondo.wrong.value_or(0);
    if (rows.size() == 1) print_heading(to.out, work, result.mpi.has_value());
    print_row(to.out, work, result);
  }
  print_summary(to.out, rows);
  if (to.json) to.json->add(work, rows);
  return wrong;
}

std::int64_t run_against_type(arena& place, const series& work, reports& to) {
  std::int64_t wrong = 0;
  std::vector<type_comparison> rows;
  print_comparison_heading(to.out, work, *place.run->other_type);
  for (const int length : work.lengths) {
    print_row(to.out, rows.emplace_back(compare_types(place, work, length)));
    wrong += wrong_in(rows.back().first, rows.back().other).value_or(0);
  }
  if (to.json) to.json->add(work, *place.run->other_type, rows);
  return wrong;
}

std::int64_t run_agreement(arena& place, const series& work, reports& to) {
  std::int64_t wrong = 0;
  std::vector<agreement_cost> rows;
  print_agreement_heading(to.out, work);
  for (const int length : work.lengths) {
    print_row(to.out, rows.emplace_back(measure_agreement(place, work, length)));
    wrong += rows.back().wrong().value_or(0);
  }
  if (to.json) to.json->add(work, rows);
  return wrong;
}

std::int64_t run_overlap(arena& place, const series& work, reports& to) {
  std::int64_t wrong = 0;
  std::vector<overlap> rows;
  for (const int length : work.lengths) {
    print_row(to.out, rows.emplace_back(overlap_trial{place, length}.measure()));
    wrong += rows.back().wrong;
  }
  if (to.json) to.json->add(work, rows);
  return wrong;
}

std::int64_t run_all(rondo::mpi::communicator& comm, const settings& run,
                     std::int64_t resident_at_start) {
  arena place{&comm, &run};
  const system_info system{comm.size(), place.gate.machines(), clock_cost(),
                           tally(comm.local_rank() == 0 ? 1 : 0, MPI_SUM)};
  reports to{std::ostream{comm.rank() == 0 ? std::cout.rdbuf() : nullptr}};
  examples::together(comm, [&] {
    if (comm.rank() == 0 && !run.json.empty()) to.json.emplace(system, run);
  });

  print_preamble(to.out, system, run);
  std::int64_t wrong = 0;
  for (const series& work : run.work) {
    if (run.subject == measurement::against_mpi) wrong += run_against_mpi(place, work, to);
    if (run.subject == measurement::against_type) wrong += run_against_type(place, work, to);
    if (run.subject == measurement::agreement) wrong += run_agreement(place, work, to);
    if (run.subject == measurement::overlap) wrong += run_overlap(place, work, to);
    if (run.subject != measurement::scratch) continue;
    const footprint result = measure_scratch(place, work, resident_at_start);
    wrong += result.wrong.value_or(0);
    print_footprint(to.out, work, result);
    if (to.json) to.json->add(work, result);
  }
  to.out.flush();
  examples::together(comm, [&] {
    if (to.json) to.json->save();
  });
  return wrong;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const bool lacks_gpu_build = !examples::switch_to_gpu_build(argc, argv, "--transport", "nccl");
  // At any higher thread level, an MPI may take locks that a plain MPI_Init would not.
  const bool threaded = std::count(argv, argv + argc, std::string_view{"--overlap"}) > 0;
  const rondo::mpi::environment env{argc, argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE};
  const std::int64_t resident_at_start = bench::resident_bytes();
  return examples::run_program("rondo-bench", argc, argv, [&](rondo::mpi::communicator& comm) {
    if (lacks_gpu_build) throw examples::shared_error(examples::no_gpu_build);
    if (argc > 1 && argv[1] == std::string_view{"tune"})
      return bench::tune(comm, argc - 1, argv + 1);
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
