// Starts rondo-bench, and reads its report.
#pragma once

#include <set>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include "examples/job.hpp"
#include "support/catch.hpp"

namespace bench::testing {

using namespace examples::testing;
using nlohmann::json;

inline constexpr const char* once = " -n 1 -w 0 --repeats 1";

struct outcome {
  job_result job;
  std::string text;

  json report() const { return json::parse(text); }
};

inline outcome run_bench(int ranks, const std::string& flags, const char* program = BENCH_PATH) {
  const scratch_folder folder;
  auto job = run_job(folder, ranks, quoted(program) + " --json report.json " + flags);
  const auto path = folder / "report.json";
  return {std::move(job), fs::exists(path) ? read_file(path) : ""};
}

inline json report_of(int ranks, const std::string& flags) {
  CAPTURE(ranks, flags);
  const outcome run = run_bench(ranks, flags);
  check_success(run.job);
  return run.report();
}

inline std::set<std::string> values_of(const json& report, const char* field) {
  std::set<std::string> values;
  for (const json& series : report.at("series")) values.insert(series.at(field).get<std::string>());
  return values;
}

inline void check_right(const json& report, const char* side) {
  REQUIRE(!report.at("series").empty());
  for (const json& series : report.at("series")) {
    CAPTURE(side, series.dump());
    REQUIRE(!series.at("rows").empty());
    for (const json& row : series.at("rows")) CHECK(row.at(side).at("wrong") == 0);
  }
}

inline void check_near(double value, double expected) {
  CHECK_THAT(value, Catch::Matchers::WithinRel(expected, 1e-9));
}

inline const json& first_row(const json& report) {
  return report.at("series").at(0).at("rows").at(0);
}

}  // namespace bench::testing
