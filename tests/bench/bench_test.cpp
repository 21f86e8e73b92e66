// Runs rondo-bench as a user would. Nothing here depends on how long a call takes.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "bench_job.hpp"

using namespace bench::testing;

namespace {

std::vector<int> sizes_of(const std::string& flags) {
  const json report = report_of(2, flags + once);
  std::vector<int> sizes;
  for (const json& row : report.at("series").at(0).at("rows")) sizes.push_back(row.at("bytes"));
  return sizes;
}

void check_side(const json& row, const json& side, double bus_factor) {
  auto repeats = side.at("repeats_us").get<std::vector<double>>();
  REQUIRE(repeats.size() == 3);
  std::ranges::sort(repeats);
  check_near(side.at("time_us"), repeats[1]);
  check_near(side.at("spread"), (repeats[2] - repeats[0]) / repeats[1]);
  const double bandwidth = row.at("bytes").get<double>() / repeats[1] / 1e3;
  check_near(side.at("algbw_gb_s"), bandwidth);
  check_near(side.at("busbw_gb_s"), bandwidth * bus_factor);
}

}  // namespace

TEST_CASE("every collective and algorithm is right", "[sweep]") {
  const json report =
      report_of(3, std::string{"--collective all --algorithm all --sizes 0,8,13K -r 1"} + once);
  CHECK(values_of(report, "collective").size() == 22);
  CHECK(values_of(report, "algorithm").size() == 11);
  check_right(report, "rondo");
  check_right(report, "mpi");
}

TEST_CASE("every way to call is right", "[sweep]") {
  for (const std::string way :
       {"--in-place", "--shared -o mean", "--no-shared-memory", "--ranks-per-node 2",
        "--timing loop -n 3", "--timing loop -n 3 --in-place", "--offset 8,4080"}) {
    const json report =
        report_of(3, std::string{"--collective all --sizes 13K"} + once + " " + way);
    CHECK(report.at("in_place") == way.ends_with("--in-place"));
    CHECK(report.at("timing") == (way.starts_with("--timing") ? "loop" : "gate"));
    CHECK(report.at("shared_buffer") == way.starts_with("--shared"));
    CHECK(report.at("shared_memory") == (way != "--no-shared-memory"));
    check_right(report, "rondo");
    check_right(report, "mpi");
  }
  check_right(report_of(1, std::string{"--collective all --sizes 8,5K"} + once), "rondo");
}

TEST_CASE("every type and reduction is right", "[sweep]") {
  const json report = report_of(
      3, std::string{"--collective allreduce,exclusive_scan,alltoallv -d all -o all --sizes 9K "
                     "--no-mpi"} +
             once);
  CHECK(values_of(report, "type").size() == 10);
  CHECK(values_of(report, "op") ==
        std::set<std::string>{"sum", "product", "min", "max", "mean", "none"});
  check_right(report, "rondo");
}

TEST_CASE("the JSON and the table agree with the repeats", "[report]") {
  const outcome run =
      run_bench(3, "--collective allreduce,allgather,broadcast --sizes 24,3K -n 2 --repeats 3");
  check_success(run.job);
  const json report = run.report();
  CHECK(report.at("version") == 1);
  CHECK(report.at("ranks") == 3);
  for (const char* field : {"processor", "mpi", "compiler"})
    CHECK(!report.at(field).get<std::string>().empty());

  std::vector<std::string> lines = lines_of(run.job.out);
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  REQUIRE(lines.size() == 6);
  auto line = lines.begin();
  const std::map<std::string, double> factors{
      {"allreduce", 4.0 / 3}, {"allgather", 2.0 / 3}, {"broadcast", 1}};
  for (const json& series : report.at("series")) {
    double product = 1;
    for (const json& row : series.at("rows")) {
      const std::string collective = series.at("collective");
      check_side(row, row.at("rondo"), factors.at(collective));
      check_side(row, row.at("mpi"), factors.at(collective));
      CHECK(row.at("bytes") == row.at("count").get<int>() * (collective == "allgather" ? 12 : 4));
      const double ratio = row.at("ratio");
      check_near(ratio * row.at("rondo").at("time_us").get<double>(), row.at("mpi").at("time_us"));
      product *= ratio;
      CHECK(std::stoi(*line) == row.at("bytes"));
      CHECK(std::abs(std::stod(line->substr(line->rfind(' '))) - ratio) < 0.0051);
      ++line;
    }
    check_near(series.at("geometric_mean_ratio"), std::sqrt(product));
  }
}

TEST_CASE("a type that MPI lacks has no MPI columns", "[report]") {
  const outcome run = run_bench(2, "-d half -o avg --sizes 8 --repeats 1");
  check_success(run.job);
  const json report = run.report();
  CHECK(first_row(report).at("rondo").at("iterations") >= 4);
  CHECK(first_row(report).at("mpi").is_null());
  CHECK(first_row(report).at("ratio").is_null());
  CHECK(occurrences(run.job.out, "MPI time") == 0);
}

TEST_CASE("scratch leaves out the buffers", "[report]") {
  const json report = report_of(2, "--scratch --sizes 64M");
  const json& scratch = report.at("series").at(0).at("scratch");
  CHECK(scratch.at("wrong") == 0);
  CHECK(scratch.at("growth_bytes") > 0);
  CHECK(scratch.at("growth_bytes") < 2 * scratch.at("bytes").get<int>());
}

TEST_CASE("sizes follow the flags", "[flags]") {
  CHECK(sizes_of("-b 16 -e 1k -f 4") == std::vector{16, 64, 256, 1024});
  CHECK(sizes_of("-e 40") == std::vector{8, 16, 32});
  CHECK(sizes_of("--sizes 1M,0,1,2,21 --collective allgather") == std::vector{1 << 20, 0, 8, 16});
}

TEST_CASE("a bad flag gets one message, and fails every rank", "[flags]") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"--colour", "--colour"},
      {"-b 4X", "unit not recognized"},
      {"--sizes 8,-1", "expected a size"},
      {"--sizes 9999999999G", "expected a size"},
      {"--sizes 8G", "more elements than MPI can count"},
      {"-b 1M -e 1K", "is more than"},
      {"--sizes 8 -e 1K", "excludes"},
      {"-f 1", "--stepfactor"},
      {"-n 0", "--iters"},
      {"--root 2", "from 0 to 1"},
      {"--collective allreduc", "not 'allreduc'"},
      {"--algorithm bruck", "bruck does not serve allreduce"},
      {"-d int32 -o mean", "mean is not defined on int32"},
      {"--collective scatter --in-place", "no in-place form"},
      {"--form eager", "not 'eager'"},
      {"--form persistent --collective reduce", "it has allreduce broadcast"},
      {"--form strided -d double", "anything but float and sum"},
      {"--form non-blocking -o max", "anything but float and sum"},
      {"--form strided --in-place", "not measured with --in-place"},
      {"--form strided --stride 1", "--stride"},
      {"--against quad", "not 'quad'"},
      {"--against all", "takes one type"},
      {"--against int32 -o mean", "mean is not defined on int32"},
      {"--against float --floors", "excludes"},
      {"--scratch --algorithm all", "one call a run"},
      {"--timing burst", "--timing"},
      {"--skew 20", "needs --timing loop"},
      {"--offset 4096", "from 0 to 4095"},
      {"--offset 0,8,16", "--offset"},
      {"--offset 16,6", "6 is not aligned for float"},
      {"--offset 16 --offsets", "excludes"},
      {"--collective ping_pong -d double", "anything but float"},
      {"--collective split --against double", "split is not defined on double"},
      {"--collective window --sizes 32M", "more than 16M"},
      {"--json missing/report.json", "cannot write missing/report.json"},
      {"-n 1$rank", "different flags"},
  };
  for (const auto& [flags, reason] : mistakes) check_failure(run_bench(2, flags).job, reason);
}

TEST_CASE("MPI's wrong values are counted in every call, and fail nothing", "[checking]") {
  const outcome run = run_bench(2, "--sizes 9K -n 3 -w 1 --repeats 2", SABOTAGED_BENCH_PATH);
  check_success(run.job);
  const json report = run.report();
  check_right(report, "rondo");
  constexpr int calls = 1 + 2 * (1 + 3);
  CHECK(first_row(report).at("mpi").at("wrong") == 2 * calls);
}

TEST_CASE("a loop is checked at its end, or by one more call if it works in place", "[checking]") {
  constexpr int loops = 1 + 2 * 2;  // The first call, and then a warm-up before each repeat.
  for (const std::string way : {"", " --in-place"}) {
    const json report =
        run_bench(2, "--timing loop --sizes 9K -n 3 -w 1 --repeats 2" + way, SABOTAGED_BENCH_PATH)
            .report();
    check_right(report, "rondo");
    CHECK(first_row(report).at("mpi").at("wrong") == 2 * loops);
  }
}

TEST_CASE("a skewed loop computes before each call", "[report]") {
  // Only one rank at a time does, and an allreduce waits for it.
  const json report = report_of(2, "--timing loop --skew 2000 --sizes 8 -n 4 --repeats 1");
  CHECK(report.at("skew_us") == 2000);
  for (const char* side : {"rondo", "mpi"}) {
    check_right(report, side);
    CHECK(first_row(report).at(side).at("time_us") >= 2000);
  }
}

TEST_CASE("buffers start at the offsets that are asked for", "[flags]") {
  // The sabotaged MPI_Reduce gives right values only from 24 bytes into a page to 4080.
  const auto is_right = [](const std::string& offsets) {
    const std::string flags = "--collective reduce --sizes 9K --offset " + offsets + once;
    const json report = run_bench(2, flags, SABOTAGED_BENCH_PATH).report();
    return first_row(report).at("mpi").at("wrong") == 0;
  };
  CHECK(is_right("24,4080"));
  CHECK(!is_right("4080,24"));
  CHECK(!is_right("24"));
}

TEST_CASE("the sweep of offsets sets the slowest pair against the fastest", "[report]") {
  const json report = report_of(
      2, "--offsets --collective allreduce,broadcast,alltoall,halo --sizes 20K -n 1 --repeats 3");
  REQUIRE(report.at("series").size() == 4);
  for (const json& series : report.at("series")) {
    const json& row = series.at("offsets").at(0);
    std::set<std::pair<int, int>> pairs;
    std::vector<double> times;
    for (const json& each : row.at("pairs")) {
      pairs.emplace(each.at("input"), each.at("output"));
      times.push_back(each.at("relative_time"));
      CHECK(each.at("rondo").at("wrong") == 0);
    }
    CHECK(pairs.size() == 64);
    const auto [least, most] = std::ranges::minmax(times);
    check_near(row.at("extra").get<double>() + 1, most / least);
  }
}

TEST_CASE("a result left over from another call is wrong", "[checking]") {
  const outcome run =
      run_bench(2, std::string{"--collective broadcast --sizes 400"} + once, SABOTAGED_BENCH_PATH);
  const json report = run.report();
  CHECK(first_row(report).at("mpi").at("wrong") == 2 * 100);
}

TEST_CASE("rondo's wrong values fail the run", "[checking]") {
  const std::string flags = std::string{"--no-shared-memory --no-mpi --sizes 64K"} + once;
  const outcome run = run_bench(2, flags, SABOTAGED_BENCH_PATH);
  check_failure(run.job, "values were wrong");
  const json report = run.report();
  CHECK(first_row(report).at("rondo").at("wrong") > 0);

  const outcome unchecked = run_bench(2, flags + " -c 0", SABOTAGED_BENCH_PATH);
  check_success(unchecked.job);
  CHECK(occurrences(unchecked.job.out, "N/A") == 1);
}

TEST_CASE("the cost of agreement follows from its repeats", "[report]") {
  const json row = report_of(2, "--agreement --sizes 8,64K -n 2 --repeats 3")
                       .at("series")
                       .at(0)
                       .at("agreement")
                       .at(1);
  CHECK((row.at("bytes") == 65536 && row.at("wrong") == 0));
  std::vector<double> costs(3);
  for (std::size_t i = 0; i < 3; ++i) {
    costs[i] = row.at("on_us").at(i).get<double>() / row.at("off_us").at(i).get<double>() - 1;
  }
  std::ranges::sort(costs);
  check_near(row.at("cost"), costs[1]);
}

TEST_CASE("overlap is measured beside a sleep and a computation, with right results", "[report]") {
  const json row =
      report_of(2, "--overlap --sizes 1M --repeats 2").at("series").at(0).at("overlap").at(0);
  CHECK(row.at("wrong") == 0);
  for (const char* work : {"sleep", "computation"})
    CHECK(row.at(work).at("with_thread_us").size() == 2);
}
