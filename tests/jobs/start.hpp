#pragma once

// Starts a scenario as real processes, and collects what the job prints.

#include <sys/wait.h>

#include <string>
#include <vector>

#include "examples/job.hpp"

namespace jobs {

using namespace examples::testing;

struct ending {
  int status = 0;
  std::string printed;

  int count(const std::string& words) const { return occurrences(printed, words); }
};

/// Variables for one node, for messages alone, and for nodes of two ranks.
inline const std::vector<std::string> placements{"", "RONDO_SHARED_MEMORY=0 ",
                                                 "RONDO_RANKS_PER_NODE=2 "};

/// Runs a shell command in `folder`. One that hangs is ended, and fails the test.
inline ending run_shell(const scratch_folder& folder, const std::string& command) {
  write_file(folder / "job.sh", command + "\n");
  const std::string line = "cd " + quoted(folder.path()) +
                           " && timeout --kill-after=5 100 sh job.sh >printed 2>&1 </dev/null";
  const int status =
      std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe): there is one thread
  const ending result{WEXITSTATUS(status), read_file(folder / "printed")};
  INFO(command << '\n' << result.printed);
  REQUIRE(result.status != 124);
  return result;
}

/// `variables` are shell words, which may use `$rank`. So may `after`, which follows the program.
inline ending start(const scratch_folder& folder, int ranks, const std::string& variables,
                    const std::string& scenario, const std::string& after = "") {
  write_file(folder / "rank.sh", "rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}\n" +
                                     std::string{after.empty() ? "exec " : ""} + "env " +
                                     variables + ' ' + quoted(SCENARIO_PATH) + ' ' + scenario +
                                     '\n' + after + '\n');
  return run_shell(folder,
                   "exec " + quoted(LAUNCH_PATH) + ' ' + std::to_string(ranks) + " sh rank.sh");
}

inline ending start(int ranks, const std::string& variables, const std::string& scenario,
                    const std::string& after = "") {
  return start(scratch_folder{}, ranks, variables, scenario, after);
}

/// Runs a scenario that must succeed, and print `words` once on each rank.
inline ending succeeds(int ranks, const std::string& variables, const std::string& scenario,
                       const std::string& words) {
  const ending job = start(ranks, variables, scenario);
  CAPTURE(variables, scenario, job.printed);
  CHECK(job.status == 0);
  CHECK(job.count(words) == ranks);
  return job;
}

}  // namespace jobs
