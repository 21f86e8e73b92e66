#include <algorithm>

#include "bench_job.hpp"

using namespace bench::testing;

namespace {

job_result bench_in(const scratch_folder& folder, int ranks, const std::string& flags,
                    const std::string& table = "") {
  return run_job(
      folder, ranks,
      (table.empty() ? "" : "env RONDO_TUNING=" + table + " ") + quoted(BENCH_PATH) + " " + flags);
}

bool has(const std::string& text, const std::string& words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

TEST_CASE("a tuned table serves its own ranks, and others are told why not", "[tune]") {
  const scratch_folder folder;
  const bool has_nodes = GENERATE(false, true);
  const std::string shape = has_nodes ? " --ranks-per-node 1" : "";
  const job_result tuned = bench_in(folder, 2, "tune -e 1M --repeats 1" + shape);
  check_success(tuned);
  const std::string table = read_file(folder / "rondo.tuning");
  CHECK(tuned.out == table);
  CHECK(has(table, has_nodes ? "\nranks 2\nnodes 2\n" : "\nranks 2\nnodes 1\n"));
  CHECK(has(table, "\nallreduce       2M "));
  CHECK(has(table, "\nalltoall        512K "));
  CHECK(std::ranges::none_of(
      fs::directory_iterator{folder.path()},
      [](const fs::directory_entry& each) { return has(each.path().filename(), "trial"); }));

  const std::string calls = std::string{"--collective all --sizes 8,100K --no-mpi"} + once;
  const job_result fitting = bench_in(
      folder, 2, calls, has_nodes ? "rondo.tuning RONDO_RANKS_PER_NODE=1" : "rondo.tuning");
  check_success(fitting);
  CHECK(fitting.errors.empty());
  const job_result other = bench_in(folder, 3, calls, "rondo.tuning");
  check_success(other);
  CHECK(has(other.errors, "rondo: warning: the tuning table \"rondo.tuning\" is for 2 ranks on "));
  CHECK(occurrences(other.errors, "warning") == 1);
}

TEST_CASE("tune refuses what it cannot do, and keeps an old table", "[tune]") {
  const scratch_folder folder;
  const std::string old = "rondo tuning 1\nranks 2\nnodes 1\nend\n";
  write_file(folder / "rondo.tuning", old);
  const auto refuses = [&](const job_result& job, const std::string& words) {
    check_failure(job, words);
    CHECK(read_file(folder / "rondo.tuning") == old);
  };
  refuses(bench_in(folder, 1, "tune"), "one rank has nothing to tune");
  refuses(bench_in(folder, 2, "tune -e 2G"), "--maxbytes: expected a size from 16");
  refuses(bench_in(folder, 2, "tune --output nowhere/table"), "cannot write nowhere/table");
  refuses(bench_in(folder, 2, "tune --output ."), "is not a file");
  refuses(bench_in(folder, 2, "tune", "rondo.tuning"), "RONDO_TUNING would override");
}
