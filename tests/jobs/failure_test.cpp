#include "jobs/start.hpp"

using namespace jobs;

TEST_CASE("when one rank throws, its message is printed and the job fails", "[failures]") {
  for (const std::string scenario :
       {"throws_uncaught", "throws_past_environment", "throws_before_finalize"}) {
    for (const std::string& placement : {placements[0], placements[1]}) {
      const ending job = start(3, placement, scenario);
      CAPTURE(scenario, placement, job.printed);
      CHECK(job.status != 0);
      CHECK(job.count("the solver diverged") == 1);
      if (scenario != "throws_before_finalize") continue;
      CHECK(job.count("caught: rondo: rank 1 has returned early and left communicator \"world\"") ==
            2);
    }
  }
}

TEST_CASE("a rank that returns early is named, and later calls give the same cause", "[failures]") {
  const auto check = [](int ranks, const std::string& placement, const std::string& call) {
    const ending job = start(ranks, placement, "returns " + call);
    CAPTURE(placement, call, job.printed);
    CHECK(job.status == 0);
    CHECK(job.count("transport_error: rondo: rank 1 has returned early") == 2 * (ranks - 1));
    CHECK(job.count(" at failure_scenarios.cpp:") == 2 * (ranks - 1));
  };
  for (const std::string& placement : placements) check(4, placement, "barrier");
  for (const std::string call : {"recv", "send", "exchange"}) check(3, "", call);
}

TEST_CASE("a rank stopped in a large allreduce is named, and no buffer is written later",
          "[failures]") {
  for (const std::string& placement : placements) {
    const ending job = start(3, placement + "RONDO_TIMEOUT=0.8", "signalled stop");
    CAPTURE(placement, job.printed);
    CHECK(job.status == 0);
    CHECK(job.count("timeout_error: rondo: waited 0.8 s on communicator \"world\" for rank 0\n") ==
          3);
    CHECK(job.count(" stopped\n") == 3);
    CHECK(job.count("untouched") == 3);
  }
}

TEST_CASE("a rank killed in a large allreduce ends the job", "[failures]") {
  const ending job = start(3, "", "signalled kill");
  CAPTURE(job.printed);
  CHECK((job.status != 0 && job.count("finished") == 0));
}

TEST_CASE("a killed rank is named if the launcher has not noticed", "[failures]") {
  // Each rank's shell outlives it, until the two survivors have ended.
  const std::string linger =
      "touch ended$rank; until [ -e ended1 -a -e ended2 ]; do sleep 0.1; done; exit 1";
  const ending job = start(3, "", "signalled kill", linger);
  CAPTURE(job.printed);
  CHECK(job.count("transport_error: rondo: rank 0 has died") == 2);
}

TEST_CASE("a failure in the middle of a message leaves the buffers alone", "[failures]") {
  const ending job = start(3, "", "interrupted");
  CAPTURE(job.printed);
  CHECK(job.count("transport_error: rondo: rank 2 dropped the unfinished request") == 2);
  CHECK(job.count("untouched") == 3);
}

TEST_CASE("an interrupted send holds its buffer until the receiver is done with it", "[failures]") {
  for (const auto& [ranks, scenario] : {std::pair{3, "freed"}, {2, "never_received"}}) {
    const ending job = start(ranks, "", scenario);
    CAPTURE(scenario, job.printed);
    CHECK(job.count("dropped the unfinished request") >= 1);
    CHECK(job.count("survived") == ranks);
  }
}

TEST_CASE("a rank that returns early is noticed however its message is looked for", "[failures]") {
  for (const std::string how : {"beside_a_listener", "slowly", "wait_any"}) {
    const ending job = start(3, "", "polled " + how);
    CAPTURE(how, job.printed);
    CHECK(job.count("rank 1 has returned early") == 2);
  }
}

TEST_CASE("a rank that comes to a dropped request gets an error, not what was left for it",
          "[failures]") {
  for (const std::string& placement : {placements[0], placements[1]}) {
    const ending job = start(2, placement, "dropped");
    CAPTURE(placement, job.printed);
    CHECK(job.count("transport_error: rondo: rank 0 dropped the unfinished request") == 2);
  }
}

TEST_CASE("a request that is unfinished at MPI_Finalize is named", "[failures]") {
  const ending job = start(2, "", "unfinished_at_finalize");
  CAPTURE(job.printed);
  CHECK(job.status == 0);
  CHECK(job.count("rank 1 has an unfinished request on communicator \"world\", but MPI_Finalize") ==
        1);
}

TEST_CASE("a job that is killed while it sets up shared memory leaves none", "[failures]") {
  const ending job = start(2, "", "killed_while_sharing");
  CAPTURE(job.printed);
  CHECK(job.status != 0);
  REQUIRE(job.count("process ") >= 2);
  for (const auto& entry : fs::directory_iterator{"/dev/shm"}) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("rondo-")) continue;
    CHECK(job.count("process " + name.substr(6, name.find('-', 6) - 6) + "\n") == 0);
  }
}
