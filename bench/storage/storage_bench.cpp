// Measures how fast all ranks can read training files.

#include <array>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>

#include <unistd.h>

#include <rondo/mpi.hpp>

#include "common/program.hpp"
#include "common/together.hpp"
#include "conductor.hpp"
#include "dealing.hpp"
#include "interruption.hpp"
#include "journal.hpp"
#include "options.hpp"
#include "record_stream.hpp"
#include "sample_data.hpp"

namespace storage {
namespace {

using examples::together;
using rondo::mpi::communicator;

hand list_files(communicator& comm, const options& run, std::optional<temporary_folder>& scratch) {
  if (!run.patterns.empty()) {
    const std::string pattern = choose_pattern(comm, run);
    return together(comm, [&] { return hand{pattern, files_matching(pattern)}; });
  }
  hand made = together(comm, [&] { return write_sample_data(scratch.emplace()); });
  if (comm.rank() == 0) {
    std::cout << "No --files given: each rank has made " << sample_files
              << " TFRecord files in a temporary folder, such as " << scratch->path()
              << ", and will remove them.\n";
  }
  return made;
}

void protect_inputs(const hand& own, const std::string& output) {
  std::error_code absent;
  if (!std::filesystem::exists(output, absent)) return;
  for (const std::string& file : own.files) {
    if (std::filesystem::equivalent(file, output, absent)) {
      throw std::runtime_error(text("--json would replace ", in_quotes(file), ", a file to read"));
    }
  }
}

void record_deal(communicator& comm, const hand& own, std::optional<journal>& log) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const json entry{{"type", "files"},        {"rank", comm.rank()},
                   {"host", host.data()},    {"local_rank", comm.local_rank()},
                   {"pattern", own.pattern}, {"files", own.files}};
  const std::string line = line_of(entry) + '\n';
  const auto lines = rondo::gatherv(comm, line, 0);
  const auto files = rondo::allreduce(comm, own.files.size(), rondo::sum);
  together(comm, [&] {
    if (!log) return;
    log->add_lines({lines.all.data(), static_cast<std::size_t>(lines.all.size())});
    std::cout << "Ranks: " << comm.size() << ", files: " << files << std::endl;
  });
}

void run_phase(communicator& comm, record_stream& stream, const options& run, const phase& limits,
               std::optional<journal>& log) {
  rondo::barrier(comm);
  conductor{comm, stream, run, limits, log}.run();
  together(comm, [&] {
    if (!log) return;
    const tally all = log->close(limits.name);
    if (run.direct && all.direct_bytes < all.fetched_bytes) {
      std::cout << "  O_DIRECT does not work on some files, so they were read without it.\n";
    }
  });
}

void measure(communicator& comm, const options& run) {
  std::optional<journal> log;
  together(comm, [&] {
    if (comm.rank() == 0) log.emplace(run, comm.size());
  });

  std::optional<temporary_folder> scratch;
  const hand own = deal(comm, list_files(comm, run, scratch), run);
  record_deal(comm, own, log);
  std::optional<record_stream> stream;
  together(comm, [&] {
    protect_inputs(own, run.json);
    stream.emplace(own.files, run);
  });

  if (run.warm_up > 0) run_phase(comm, *stream, run, {"warm-up", run.warm_up, {}}, log);
  run_phase(comm, *stream, run, {"run", run.run_time, run.steps}, log);
  together(comm, [&] {
    if (log) log->publish();
  });
}

}  // namespace
}  // namespace storage

int main(int argc, char** argv) {
  return examples::run_program("rondo-storage-bench", argc, argv, [&](auto& comm) {
    storage::catch_interruptions();
    storage::measure(comm, storage::read_options(comm, argc, argv));
  });
}
