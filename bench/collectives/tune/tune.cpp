// Finds the fastest chunks and algorithms for the ranks that it runs on. Each candidate is a
// communicator with a table of its own, so what is timed is what a user of the table gets.
#include "collectives/tune/tune.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/command_line.hpp"
#include "collectives/tune/race.hpp"
#include "collectives/tune/table_file.hpp"

namespace bench {
namespace {

constexpr std::int64_t size_step = 4;
constexpr std::string_view two_levels = "two levels";

/// The other uneven calls follow the rules of their even forms.
bool has_private_counts(const collective_info& what) {
  return what.kind == collective::gatherv || what.kind == collective::scatterv ||
         what.kind == collective::alltoallv;
}

/// Communicators that differ in some lines of their tables. The first has none of them.
class field {
 public:
  field(const table_file& file, const std::string& common,
        const std::vector<std::string>& variants) {
    pointers_.push_back(&owned_.emplace_back(file.communicator_with(common)));
    for (const std::string& lines : variants)
      pointers_.push_back(&owned_.emplace_back(file.communicator_with(common + lines)));
  }

  const rondo::mpi::communicator& operator[](std::size_t i) const { return owned_[i]; }

  std::vector<double> race(arena& place, std::string_view operation, std::int64_t bytes) const {
    return bench::race(place, plain_series(operation, bytes, owned_.front()), pointers_);
  }

 private:
  std::deque<rondo::mpi::communicator> owned_;
  std::vector<const rondo::mpi::communicator*> pointers_;
};

class tuner {
 public:
  tuner(arena& place, const table_file& file, std::int64_t most_bytes)
      : place_{&place}, file_{&file}, most_bytes_{most_bytes} {}

  /// Returns the table's lines.
  std::string run() {
    if (file_->nodes() < place_->comm->size()) {
      tune_chunk();
      tune_streaming();
    }
    std::string rules = "# Each rule holds up to a size of the data, or of one rank's part.\n";
    for (const collective_info& each : collectives) {
      const bool is_even = each.kind <= collective::reduce_scatter;
      if (is_even ? each.kind != collective::barrier
                  : has_private_counts(each) && file_->nodes() > 1)
        rules += tune_routes(each);
    }
    return parameters_ + rules;
  }

 private:
  void announce(std::string_view subject) const {
    if (place_->comm->rank() == 0) std::cerr << "tuning " << subject << '\n';
  }

  void tune_chunk() {
    announce("the chunk");
    const std::vector<std::string> lines{"chunk 16K\n", "chunk 32K\n", "chunk 64K\n",
                                         "chunk 128K\n"};
    const field chunks{*file_, parameters_, lines};
    std::vector<double> ratios(lines.size() + 1, 1.0);
    for (const std::string_view operation : {"allreduce", "broadcast"}) {
      for (const std::int64_t bytes : {256 << 10, 2 << 20}) {
        const auto found = chunks.race(*place_, operation, std::min(bytes, most_bytes_));
        for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] *= std::pow(found[i], 0.25);
      }
    }
    if (const std::size_t best = winner_of(ratios); best > 0) parameters_ += lines[best - 1];
  }

  /// Goes down from the largest size for as long as streaming is ahead.
  void tune_streaming() {
    constexpr std::int64_t least = 1 << 20;
    if (most_bytes_ < least) return;
    announce("streaming");
    const field ways{*file_, parameters_, {"streaming any\n", "streaming 0\n"}};
    std::int64_t bytes = most_bytes_;
    for (; bytes >= least; bytes /= 2) {
      const std::vector<double> ratios = ways.race(*place_, "allreduce", bytes);
      if (ratios[2] >= ratios[1]) break;
    }
    parameters_ += std::string{"streaming "} + size_text(2 * bytes) + '\n';
  }

  /// Where a call can take two levels, the one between the nodes comes first.
  std::string tune_routes(const collective_info& what) {
    announce(what.name);
    std::vector<std::string_view> names =
        rondo::algorithms_for(*place_->comm, *operation_of(what.kind));
    std::string between;
    // Both scans cross between the nodes as the exclusive one.
    if (names.front() == two_levels && !has_private_counts(what) &&
        what.kind != collective::inclusive_scan) {
      std::vector<std::string_view> schedules{names.begin() + 1, names.end()};
      std::erase(schedules, rondo::native::name);
      between = race_rules(what, "between " + std::string{what.name}, schedules,
                           parameters_ + rule_line(what.name, "any", two_levels));
    }
    return between + race_rules(what, std::string{what.name}, names, parameters_ + between);
  }

  /// A rule ends halfway to the next size that was measured. Past the last, rondo picks.
  std::string race_rules(const collective_info& what, const std::string& subject,
                         const std::vector<std::string_view>& names, const std::string& common) {
    std::vector<std::string> forced;
    forced.reserve(names.size());
    for (const std::string_view name : names) forced.push_back(rule_line(subject, "any", name));
    const field routes{*file_, common, forced};

    const std::int64_t most = most_bytes_ / (what.has_parts ? place_->comm->size() : 1);
    std::string lines;
    std::string last_line;
    std::string_view last_route;
    for (std::int64_t bytes = 16; bytes <= most; bytes *= size_step) {
      const std::size_t best = winner_of(routes.race(*place_, what.name, bytes));
      const bool is_usual =
          best == 0 || names[best - 1] == rondo::algorithm_for<float>(
                                              routes[0], *operation_of(what.kind), bytes / 4);
      const std::string_view route = is_usual ? rondo::automatic::name : names[best - 1];
      if (route != last_route) lines += last_line;
      last_route = route;
      last_line = rule_line(subject, size_text(2 * bytes), route);
    }
    return lines + last_line;
  }

  arena* place_;
  const table_file* file_;
  std::int64_t most_bytes_;
  std::string parameters_;
};

}  // namespace

void tune(rondo::mpi::communicator& comm, int argc, char** argv) {
  settings run;
  run.common.how = {.repeats = 7, .repeat_nanoseconds = 3'000'000};
  std::string path = "rondo.tuning";
  std::int64_t most_bytes = 16 << 20;
  examples::command_line app("Measures these ranks, and writes a table for RONDO_TUNING to name.",
                             "rondo-bench tune");
  app.take_last();
  app.add_option("--output", path, "Where the table goes (default rondo.tuning)")
      .type_name("FILE")
      .check(examples::some_path());
  add_size(app, "-e,--maxbytes", most_bytes, 16, 1 << 30, "The largest buffer (default 16M)");
  add_number(app, "--repeats", run.common.how.repeats, 1, 1000,
             "How often each is timed (default 7)");
  add_number(app, "--ranks-per-node", run.options.ranks_per_node, 0, 1'000'000,
             "Treat each machine as nodes of N ranks");
  run.common.arguments = parse_same_flags(comm, app, argc, argv);
  examples::together(comm, [&] {
    if (!variable_value("RONDO_TUNING").empty())
      refuse("RONDO_TUNING would override what is being compared: unset it");
    if (comm.size() == 1)
      refuse("one rank has nothing to tune: start as many as the job will have");
  });

  comm = comm.duplicate(run.options);
  const table_file file{comm, run, path};
  arena place{&comm, &run};
  const std::string text = file.save(tuner{place, file, most_bytes}.run());
  if (comm.rank() == 0) std::cout << text << std::flush;
  if (comm.rank() == 0) std::cerr << "To use it, set RONDO_TUNING to " << path << '\n';
}

}  // namespace bench
