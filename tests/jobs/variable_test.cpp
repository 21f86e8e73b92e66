#include "jobs/start.hpp"

using namespace jobs;

TEST_CASE("variables that must agree and do not are an error on every rank", "[variables]") {
  for (const std::string variable :
       {"RONDO_AGREEMENT=0", "RONDO_RANKS_PER_NODE=2", "RONDO_STATS=1", "RONDO_TRACE=t.json"}) {
    const ending job =
        succeeds(3, "$([ $rank = 1 ] && echo " + variable + ")", "construct", "mismatch_error");
    CAPTURE(job.printed);
    CHECK(job.count("ranks 0, 2: a new communicator at guest_scenarios.cpp:") == 3);
    CHECK(job.count(variable.substr(0, variable.find('='))) == 3);
  }
}

TEST_CASE("a malformed variable is an error on every rank, and a misspelt one a warning",
          "[variables]") {
  succeeds(3, "$([ $rank = 2 ] && echo RONDO_TIMEOUT=soon)", "construct",
           "RONDO_TIMEOUT is \"soon\", but must be a time");
  succeeds(2, "RONDO_TRACE=missing/t.json", "construct",
           "RONDO_TRACE names \"missing/t.json\", which cannot be written");
  const ending job = succeeds(3, "RONDO_TIMOUT=5 RONDO_ROOT=/opt/rondo", "plain", "done");
  CAPTURE(job.printed);
  CHECK(job.count("warning") == 1);
  CHECK(job.count("\"RONDO_TIMOUT\" is not one of rondo's, and has no effect: did you mean "
                  "RONDO_TIMEOUT?\n") == 1);
}
