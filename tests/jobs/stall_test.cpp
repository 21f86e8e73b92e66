#include "jobs/start.hpp"
#include "support/session.hpp"

using namespace jobs;

TEST_CASE("ranks 0 and 1 time out, and name the sleeping rank 2", "[stalls]") {
  const ending job = start(3, "RONDO_TIMEOUT=2", "sleeper 3 blocking 2");
  CAPTURE(job.printed);
  CHECK(job.status == 0);
  CHECK(job.count(
            "timeout_error: rondo: waited 2 s on communicator \"world\" for rank 2\n"
            "  ranks 0-1: allreduce(sum) of float32[1000] \"energy\" at stall_scenarios.cpp:") ==
        2);
  CHECK(job.count("\n  rank 2:    no answer") == 2);
  CHECK(job.count("warning") == 0);
  CHECK(job.count("the late rank has heard") == 1);
}

TEST_CASE("one warning names all the late ranks and no others, and the call then finishes",
          "[stalls]") {
  for (const std::string& placement : placements) {
    const ending job = start(7, placement + "RONDO_WARN_AFTER=800ms", "sleeper 1.5 blocking 0 5");
    CAPTURE(placement, job.printed);
    CHECK(job.count("warning") == 1);
    CHECK(job.count("rondo: warning: waited 0.8 s on communicator \"world\" for ranks 0, 5\n  "
                    "ranks 1-4, 6: allreduce") == 1);
    CHECK(job.count("done") == 5);
  }
}

TEST_CASE("a loop of tests and wait_any warn, and then time out", "[stalls]") {
  for (const std::string how : {"test", "wait_any"}) {
    const ending job = start(4, "RONDO_SHARED_MEMORY=0 RONDO_WARN_AFTER=0.6 RONDO_TIMEOUT=1.2",
                             "sleeper 2 " + how + " 3");
    CAPTURE(how, job.printed);
    CHECK(job.count("warning: waited 0.6 s on communicator \"world\" for rank 3\n") == 1);
    CHECK(job.count("timeout_error: rondo: waited 1.2 s on communicator \"world\" for rank 3\n") ==
          3);
  }
}

TEST_CASE("a chain of receives is followed to its end", "[stalls]") {
  const ending job = start(4, "RONDO_SHARED_MEMORY=0 RONDO_WARN_AFTER=0.8", "chain");
  CAPTURE(job.printed);
  CHECK(job.status == 0);
  CHECK(job.count("warning") == 1);
  CHECK(job.count("\"world\" for rank 3\n") == 1);
  CHECK(job.count("rank 2: recv of int32[1] from rank 3 at stall_scenarios.cpp:") == 1);
}

TEST_CASE("a chain of waits is followed across communicators", "[stalls]") {
  const ending warned = start(4, "RONDO_SHARED_MEMORY=0 RONDO_WARN_AFTER=0.8", "grid");
  CAPTURE(warned.printed);
  CHECK(warned.count("warning") == 1);
  CHECK(warned.count("on communicator \"world.0\" for world rank 3\n") == 1);
  CHECK(warned.count("\"column\" at stall_scenarios.cpp:") == 1);

  const ending failed = start(4, "RONDO_TIMEOUT=0.8", "grid");
  CAPTURE(failed.printed);
  CHECK(failed.count("timeout_error") >= 3);
  CHECK(failed.count("for world rank 3\n") == failed.count("timeout_error"));
}

TEST_CASE("a deadlock shows what each rank waits in", "[stalls]") {
  const ending job = start(3, "RONDO_RANKS_PER_NODE=1 RONDO_TIMEOUT=0.8", "deadlock");
  CAPTURE(job.printed);
  CHECK(job.count("where ranks wait for each other") == 3);
  CHECK(job.count("ranks 0, 2: barrier at") == 3);
  CHECK(job.count("recv of int32[1] from rank 0 at") == 3);
}

TEST_CASE("a proven deadlock throws in place of the warning", "[stalls]") {
  for (const std::string& placement : {placements[0], placements[1]}) {
    const ending job = succeeds(3, placement + "RONDO_WARN_AFTER=0.8", "deadlock", "timeout_error");
    CHECK((job.count("wait for each other") == 3 && job.count("warning") == 0));
  }
  CHECK(succeeds(2, "RONDO_WARN_AFTER=0.8", "crossed alone", "wait for each other")
            .count("warning") == 0);
  CHECK(succeeds(2, "RONDO_WARN_AFTER=0.6", "late_deadlock", "wait for each other")
            .count("warning") == 1);
}

TEST_CASE("a cycle that another thread can break is only warned of", "[stalls]") {
  CHECK(succeeds(2, "RONDO_WARN_AFTER=0.6", "crossed thread", "done").count("warning") == 1);
}

TEST_CASE("a standing receive is no wait, unless its rank does nothing but test it", "[stalls]") {
  CHECK(succeeds(2, "RONDO_TIMEOUT=0.6", "listeners 0.005", "done").printed == "done\ndone\n");
  succeeds(2, "RONDO_TIMEOUT=0.6", "listeners 0", "timeout_error");
}

TEST_CASE("ranks of two jobs are told apart", "[spawning]") {
  const ending job = start(2, "RONDO_WARN_AFTER=0.8", "merged");
  if (job.count("cannot spawn") > 0) return test::skip("this MPI cannot spawn a job");
  CAPTURE(job.printed);
  CHECK(job.count("\"unnamed\" for rank 3\n") >= 1);
  CHECK(job.count("\"world\" for rank 1\n") == 1);
  CHECK(job.count("stopped") == 0);
}

TEST_CASE("a rank that is late to make a second communicator is named", "[stalls]") {
  const ending job = start(3, "RONDO_WARN_AFTER=0.8", "late_to_construct");
  CAPTURE(job.printed);
  CHECK(job.count("warning") == 1);
  CHECK(job.count("for rank 2\n  ranks 0-1: making the communicator at stall_scenarios.cpp:") == 1);
}

TEST_CASE("a timeout while the first communicator is made leaves no rank hanging", "[stalls]") {
  const ending job = start(2, "RONDO_TIMEOUT=0.5", "late_to_start");
  CAPTURE(job.printed);
  CHECK(job.status == 0);
  CHECK(job.count("\"world\" for rank 1\n") == 1);
  CHECK(job.count("timeout_error") == 2);
}

TEST_CASE("a rank that computes with a request open is late, not deadlocked", "[stalls]") {
  const ending job = start(2, "RONDO_WARN_AFTER=0.6", "computing");
  CAPTURE(job.printed);
  CHECK(job.count("\"world\" for rank 1\n") == 1);
}

TEST_CASE("a rank that is stalled with a request open still answers", "[stalls]") {
  const ending job = start(2, "RONDO_TIMEOUT=1", "open_barrier");
  CAPTURE(job.printed);
  CHECK(job.count("where ranks wait for each other") >= 1);
  CHECK(job.count("no answer") == 0);
}

TEST_CASE("wait_any does not time out while one of its requests moves", "[stalls]") {
  const ending job = start(2, "RONDO_TIMEOUT=0.8", "one_moves");
  CAPTURE(job.printed);
  CHECK((job.status == 0 && job.printed.empty()));
}
