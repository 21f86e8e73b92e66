// Runs a built example under the build's launcher, as a user would.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "files.hpp"
#include "support/catch.hpp"

namespace examples::testing {

inline std::string quoted(const fs::path& path) { return "'" + path.string() + "'"; }

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

inline int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

struct job_result {
  std::string out;                    ///< Of the launcher.
  std::string errors;                 ///< Of all ranks, without the launcher's own.
  std::vector<std::string> statuses;  ///< One a rank.
};

enum class output : bool { file, terminal };

/// Runs a shell `command` on every rank, in `folder`, with the rank's number in `$rank`.
inline job_result run_job(const scratch_folder& folder, int ranks, const std::string& command,
                          output to = output::file) {
  // Each rank's shell succeeds, or the launcher would kill the others before they gave a status.
  write_file(folder / "rank.sh", "rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}\n" + command +
                                     " 2>>errors\necho $? >>statuses\n");
  write_file(folder / "job.sh", "exec timeout --foreground 200 " + quoted(LAUNCH_PATH) + ' ' +
                                    std::to_string(ranks) + " sh rank.sh\n");
  const std::string line =
      "cd " + quoted(folder.path()) + " && rm -f errors statuses && " +
      (to == output::file ? "sh job.sh" : "script -qec 'sh job.sh' /dev/null") + " >out </dev/null";
  REQUIRE(std::system(line.c_str()) == 0);  // NOLINT(concurrency-mt-unsafe): there is one thread

  job_result result{read_file(folder / "out"), read_file(folder / "errors"),
                    lines_of(read_file(folder / "statuses"))};
  REQUIRE(std::ssize(result.statuses) == ranks);
  return result;
}

inline void check_success(const job_result& job) {
  CAPTURE(job.out, job.errors);
  for (const std::string& status : job.statuses) REQUIRE(status == "0");
}

/// Checks that every rank failed, and that together they printed one line, with `reason` in it.
inline void check_failure(const job_result& job, const std::string& reason) {
  CAPTURE(job.errors, reason);
  for (const std::string& status : job.statuses) CHECK(status == "1");
  CHECK(lines_of(job.errors).size() == 1);
  CHECK(occurrences(job.errors, reason) == 1);
}

}  // namespace examples::testing
