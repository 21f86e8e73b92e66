// The flags of rondo-bench.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include <rondo/mpi.hpp>

#include "common/flags.hpp"
#include "common/together.hpp"
#include "program.hpp"
#include "selection.hpp"
#include "settings.hpp"

namespace bench {

struct size_flags {
  std::string first;
  std::string last;
  int factor = 2;
  std::vector<std::string> list;

  /// An end that is not given gives way to one that is.
  std::vector<std::int64_t> sizes(std::int64_t usual_first, std::int64_t usual_last) const {
    std::vector<std::int64_t> result;
    result.reserve(list.size());
    for (const std::string& each : list) result.push_back(parse_size("--sizes", each));
    if (!result.empty()) return result;

    std::int64_t low = first.empty() ? usual_first : parse_size("--minbytes", first);
    const std::int64_t high =
        last.empty() ? std::max(low, usual_last) : parse_size("--maxbytes", last);
    if (first.empty()) low = std::min(low, high);
    if (low > high) refuse("--minbytes ", first, " is more than --maxbytes ", last);
    for (; low <= high; low = low == 0 ? 1 : low * factor) result.push_back(low);
    return result;
  }
};

inline CLI::Option* add_list(CLI::App& app, const char* name, std::vector<std::string>& list,
                             std::string help) {
  if (!list.empty()) help += " (default " + list.front() + ")";
  return app.add_option(name, list, help)->type_name("LIST")->delimiter(',')->take_all();
}

inline CLI::Option* add_number(CLI::App& app, const char* name, auto& value, int lowest,
                               int highest, const char* help) {
  return app.add_option(name, value, help)
      ->type_name("N")
      ->check(examples::whole_number(lowest, highest));
}

inline void add_size_flags(CLI::App& app, size_flags& range) {
  const auto add_size = [&](const char* name, std::string& size, const char* help) {
    return app.add_option(name, size, help)->type_name("SIZE");
  };
  auto* first = add_size("-b,--minbytes", range.first, "The first size (default 8)");
  auto* last = add_size("-e,--maxbytes", range.last, "The last size (default 64M)");
  auto* factor =
      add_number(app, "-f,--stepfactor", range.factor, 2, 1 << 20, "Between sizes (default 2)");
  add_list(app, "--sizes", range.list, "Instead of -b, -e and -f, as in 8,4K,64M")
      ->excludes(first, last, factor);
  app.footer(
      "A LIST has commas. A SIZE is the bytes of the largest buffer, as in 8, 4K, 64M or 1G.");
}

/// Those that both transports have.
inline void add_common_flags(CLI::App& app, settings& run, int ranks) {
  constexpr int most = 1'000'000;
  add_number(app, "-n,--iters", run.iterations, 1, most,
             "Timed calls in a repeat (default: by their time)");
  add_number(app, "-w,--warmup_iters", run.warm_ups, 0, most,
             "Untimed calls before each (default: a quarter)");
  add_number(app, "--repeats", run.repeats, 1, most, "The time shown is their median (default 5)");
  app.add_option_function<int>(
         "-c,--check", [&](int check) { run.check = check > 0; },
         "0 checks nothing; any more checks the results (default 1)")
      ->type_name("N")
      ->check(examples::whole_number(0));
  add_number(app, "-r,--root", run.root, 0, ranks - 1, "The root, where there is one (default 0)");
  app.add_option("--json", run.json, "Also write the results here")
      ->type_name("FILE")
      ->check(examples::some_path());
  app.add_option("--transport", run.transport, "mpi, or nccl, which has other flags (default mpi)")
      ->type_name("NAME")
      ->check(CLI::IsMember({"mpi", "nccl"}).description(""));
}

inline void add_work_flags(CLI::App& app, wishes& asked) {
  add_list(app, "--collective", asked.collectives, names_in(collectives));
  add_list(app, "--algorithm", asked.algorithms, names_in(algorithms));
  add_list(app, "-d,--datatype", asked.types, names_in(element_types()));
  add_list(app, "-o,--op", asked.reductions, names_in(reductions));
  add_list(app, "--form", asked.forms, names_in(forms));
  add_number(app, "--stride", asked.stride, 2, 4096, "Of strided data, in elements (default 2)");
}

inline void add_method_flags(CLI::App& app, settings& run, std::string& other_type) {
  add_number(app, "--ranks-per-node", run.options.ranks_per_node, 0, 1'000'000,
             "rondo treats each machine as nodes of N ranks; MPI does not");
  app.add_flag_callback(
      "--no-shared-memory", [&] { run.options.shared_memory = false; },
      "rondo uses MPI's messages alone");
  app.add_flag("--in-place", run.in_place, "Both sides use their in-place form");
  auto* shared = app.add_flag("--shared", run.shared,
                              "rondo's data is in shared_buffers, and MPI's in ordinary memory");
  app.add_flag_callback("--no-mpi", [&] { run.with_mpi = false; }, "Time rondo alone");
  auto* floors = app.add_flag("--floors", run.floors,
                              "Also time a memcpy of each size, and a cache line's round trip");
  add_list(app, "--record", run.variables, "Environment variables to note in the results");
  const auto add_subject = [&](const char* name, measurement subject, const char* help) {
    return app.add_flag_callback(
                  name, [&run, subject] { run.subject = subject; }, help)
        ->excludes(shared, floors);
  };
  auto* scratch = add_subject("--scratch", measurement::scratch,
                              "Measure one call's memory (default size 1G), not time");
  auto* agreement = add_subject("--agreement", measurement::agreement,
                                "Time rondo with agreement on and off, not MPI")
                        ->excludes(scratch);
  auto* overlap = add_subject("--overlap", measurement::overlap,
                              "Measure how much of a float sum the progress thread hides")
                      ->excludes(scratch, agreement, "--collective", "--algorithm", "-d", "-o",
                                 "-n", "-w", "-c", "--in-place", "--form");
  app.add_option("--against", other_type,
                 "Time rondo beside itself on as many elements of this type, not MPI")
      ->type_name("TYPE")
      ->each([&run](const std::string&) { run.subject = measurement::against_type; })
      ->excludes(shared, floors, scratch, agreement, overlap, "--form");
}

/// Collective. Throws on all ranks if any has a bad flag, or if their flags differ.
inline settings read_command_line(rondo::mpi::communicator& comm, int argc, char** argv) {
  settings run;
  wishes asked;
  size_flags range;
  std::string other_type;
  CLI::App app(
      "Times rondo's collectives beside MPI's own, and checks every result. To make a tuning table "
      "instead, see rondo-bench tune --help.");
  app.option_defaults()->take_last();
  add_work_flags(app, asked);
  add_size_flags(app, range);
  add_common_flags(app, run, comm.size());
  add_method_flags(app, run, other_type);
  run.arguments = parse_same_flags(comm, app, argc, argv);
  examples::together(comm, [&] {
    const bool scratch = run.subject == measurement::scratch;
    asked.sizes = scratch ? range.sizes(1 << 30, 0) : range.sizes(8, 64 << 20);
    run.work = select_work(asked, run.in_place, comm.size());
    if (run.subject == measurement::against_type) {
      run.other_type = select_other_type(other_type, run.work);
    }
    for (const char* name : {"RONDO_AGREEMENT", "RONDO_PROGRESS_THREAD"}) {
      const bool compares =
          run.subject == measurement::agreement || run.subject == measurement::overlap;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any
      if (compares && std::getenv(name))
        refuse(name, " would override what is being compared: unset it");
    }
    if (scratch && (run.work.size() > 1 || run.work.front().lengths.size() > 1)) {
      refuse("--scratch measures one call a run, because a second would reuse the first's memory");
    }
  });
  return run;
}

}  // namespace bench
