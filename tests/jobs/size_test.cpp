#include "jobs/start.hpp"

using namespace jobs;

TEST_CASE("2^31 + 8 elements are reduced, sent and gathered", "[sizes]") {
  succeeds(2, "", "huge", "done");
}
