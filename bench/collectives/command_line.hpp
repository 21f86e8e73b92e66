// The flags of rondo-bench.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include <rondo/mpi.hpp>

#include "collectives/selection.hpp"
#include "collectives/settings.hpp"

namespace bench {

struct size_flags {
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> last;
  int factor = 2;
  std::vector<std::int64_t> list;

  /// An end that is not given gives way to one that is.
  std::vector<std::int64_t> sizes(std::int64_t usual_first, std::int64_t usual_last) const {
    if (!list.empty()) return list;
    const std::int64_t high = last.value_or(std::max(first.value_or(usual_first), usual_last));
    std::int64_t low = first.value_or(std::min(usual_first, high));
    if (low > high) refuse("--minbytes is more than --maxbytes");
    std::vector<std::int64_t> result;
    for (; low <= high; low = low == 0 ? 1 : low * factor) result.push_back(low);
    return result;
  }
};

inline void add_size_flags(examples::command_line& app, size_flags& range) {
  constexpr std::int64_t most_bytes = std::int64_t{1} << 40U;
  const auto first =
      add_size(app, "-b,--minbytes", range.first, 0, most_bytes, "The first size (default 8)");
  const auto last =
      add_size(app, "-e,--maxbytes", range.last, 0, most_bytes, "The last size (default 64M)");
  const auto factor =
      add_number(app, "-f,--stepfactor", range.factor, 2, 1 << 20, "Between sizes (default 2)");
  add_size(app, "--sizes", range.list, 0, most_bytes, "Instead of -b, -e and -f, as in 8,4K,64M")
      .type_name("LIST")
      .delimiter(',')
      .take_all()
      .excludes(first, last, factor);
  app.footer(
      "A LIST has commas. A SIZE is the bytes of the largest buffer, as in 8, 4K, 64M or 1G.");
}

/// Those that both transports have.
inline void add_transport_flags(examples::command_line& app, settings& run, int ranks) {
  add_common_flags(app, run.common);
  add_number(app, "-r,--root", run.root, 0, ranks - 1, "The root, where there is one (default 0)");
  app.add_option("--transport", run.transport, "mpi, or nccl, which has other flags (default mpi)")
      .type_name("NAME")
      .check(examples::one_of({"mpi", "nccl"}));
}

inline void add_work_flags(examples::command_line& app, wishes& asked) {
  add_list(app, "--collective", asked.collectives, names_in(collectives));
  add_list(app, "--algorithm", asked.algorithms, names_in(algorithms));
  add_list(app, "-d,--datatype", asked.types, names_in(element_types()));
  add_list(app, "-o,--op", asked.reductions, names_in(reductions));
  add_list(app, "--form", asked.forms, names_in(forms));
  add_number(app, "--stride", asked.stride, 2, 4096, "Of strided data, in elements (default 2)");
}

inline void add_timing_flags(examples::command_line& app, method& how) {
  app.add_option_function<std::string>(
         "--timing",
         [&how](const std::string& name) {
           how.mode = name == "loop" ? timing_mode::loop : timing_mode::gate;
         },
         "gate starts each call at one instant; loop makes them back to back (default gate)")
      .type_name("NAME")
      .check(examples::one_of({"gate", "loop"}));
  add_number(app, "--skew", how.skew_microseconds, 1, 1'000'000,
             "In a loop, ranks take turns to compute for N us before a call");
}

inline void add_offset_flag(examples::command_line& app, settings& run) {
  app.add_option_function<std::vector<int>>(
         "--offset",
         [&run](const std::vector<int>& given) { run.offsets = {given.front(), given.back()}; },
         "Where the input and output start in a page (default as std::vector has it)")
      .type_name("N[,N]")
      .delimiter(',')
      .expected(1, 2)
      .check(examples::whole_number(0, 4095));
}

inline void add_method_flags(examples::command_line& app, settings& run, std::string& other_type) {
  add_number(app, "--ranks-per-node", run.options.ranks_per_node, 0, 1'000'000,
             "rondo treats each machine as nodes of N ranks; MPI does not");
  app.add_flag_callback(
      "--no-shared-memory", [&] { run.options.shared_memory = false; },
      "rondo uses MPI's messages alone");
  app.add_flag_callback(
      "--deferred-checks", [&] { run.options.deferred_checks = true; },
      "Let roots and leaves run ahead of the comparison of calls");
  app.add_flag("--in-place", run.in_place, "Both sides use their in-place form");
  const auto shared = app.add_flag(
      "--shared", run.shared, "rondo's data is in shared_buffers, and MPI's in ordinary memory");
  app.add_flag_callback("--no-mpi", [&] { run.with_mpi = false; }, "Time rondo alone");
  const auto floors = app.add_flag(
      "--floors", run.floors, "Also time a memcpy of each size, and a cache line's round trip");
  const auto add_subject = [&](const char* name, measurement subject, const char* help) {
    return app.add_flag_callback(
                  name, [&run, subject] { run.subject = subject; }, help)
        .excludes(shared, floors);
  };
  const auto scratch = add_subject("--scratch", measurement::scratch,
                                   "Measure one call's memory (default size 1G), not time");
  const auto agreement = add_subject("--agreement", measurement::agreement,
                                     "Time rondo with agreement on and off, not MPI")
                             .excludes(scratch);
  const auto overlap = add_subject("--overlap", measurement::overlap,
                                   "Measure how much of a float sum the progress thread hides")
                           .excludes(scratch, agreement, "--collective", "--algorithm", "-d", "-o",
                                     "-n", "-w", "-c", "--in-place", "--form", "--timing");
  const auto offsets = add_subject("--offsets", measurement::offsets,
                                   "Time rondo at 64 pairs of offsets in a page, not MPI")
                           .excludes(scratch, agreement, overlap, "--offset");
  app.add_flag("--rondo-run", run.through_layer,
               "Under rondo-run: time MPI's calls through it, beside MPI's own")
      .excludes(shared, scratch, agreement, overlap, offsets, "--form", "--algorithm", "--no-mpi",
                "--deferred-checks");
  app.add_option("--against", other_type,
                 "Time rondo beside itself on as many elements of this type, not MPI")
      .type_name("TYPE")
      .each([&run](const std::string&) { run.subject = measurement::against_type; })
      .excludes(shared, floors, scratch, agreement, overlap, offsets, "--form", "--rondo-run");
}

inline void check_offsets(const page_offsets& given, const type_info& type) {
  for (const int offset : {given.input, given.output}) {
    if (offset % type.size != 0)
      refuse("--offset ", std::to_string(offset), " is not aligned for ", type.name);
  }
}

inline void check_layer(const settings& run) {
  if (!::dlsym(RTLD_DEFAULT, "rondo_pmpi_join"))
    refuse("--rondo-run needs the program to be started by rondo-run");
  for (const series& each : run.work) {
    if (!mpi_can(each.what->kind, *each.type, run.in_place, run.root))
      refuse("--rondo-run times only calls that this MPI can make, and not ", each.what->name,
             " of ", each.type->name);
  }
}

/// Refuses flags that are each right, but do not go together.
inline void check_combination(const settings& run) {
  const method& how = run.common.how;
  if (how.skew_microseconds > 0 && how.mode != timing_mode::loop)
    refuse("--skew needs --timing loop");
  if (run.through_layer) check_layer(run);
  if (run.offsets) {
    for (const series& each : run.work) check_offsets(*run.offsets, *each.type);
    if (run.other_type) check_offsets(*run.offsets, *run.other_type);
  }
  for (const char* name : {"RONDO_AGREEMENT", "RONDO_PROGRESS_THREAD"}) {
    const bool compares =
        run.subject == measurement::agreement || run.subject == measurement::overlap;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any
    if (compares && std::getenv(name))
      refuse(name, " would override what is being compared: unset it");
  }
  if (run.subject == measurement::scratch &&
      (run.work.size() > 1 || run.work.front().lengths.size() > 1)) {
    refuse("--scratch measures one call a run, because a second would reuse the first's memory");
  }
}

/// Collective. Throws on all ranks if any has a bad flag, or if their flags differ.
inline settings read_command_line(rondo::mpi::communicator& comm, int argc, char** argv) {
  settings run;
  wishes asked;
  size_flags range;
  std::string other_type;
  examples::command_line app(
      "Times rondo's collectives beside MPI's own, and checks every result. To make a tuning table "
      "instead, see rondo-bench tune --help.");
  app.take_last();
  add_work_flags(app, asked);
  add_size_flags(app, range);
  add_transport_flags(app, run, comm.size());
  add_timing_flags(app, run.common.how);
  add_offset_flag(app, run);
  add_method_flags(app, run, other_type);
  run.common.arguments = parse_same_flags(comm, app, argc, argv);
  examples::together(comm, [&] {
    const bool scratch = run.subject == measurement::scratch;
    asked.sizes = scratch ? range.sizes(1 << 30, 0) : range.sizes(8, 64 << 20);
    run.work = select_work(asked, run.in_place, comm);
    if (run.subject == measurement::against_type) {
      run.other_type = select_other_type(other_type, run.work);
    }
    check_combination(run);
  });
  return run;
}

}  // namespace bench
