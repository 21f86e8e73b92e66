#include <algorithm>

#include "rondo/rondo.hpp"
#include "support/ranks.hpp"
#include "support/session.hpp"

void test::on_ranks(const std::vector<int>& sizes,
                    const std::function<void(const communicator&)>& body,
                    const std::optional<rondo::options>& settings) {
  for (const int size : sizes) {
    // The smallest always runs, or the test would pass without having tried anything.
    if (size > std::max(setting("TEST_MOST_RANKS", size), std::ranges::min(sizes))) continue;
    for (const placement where : placements) {
      const auto rank = [&](rondo::threads::communicator& comm) {
        const auto arranged = comm.split(0, key_for(where, comm.rank()));
        body({&engine_of(where == placement::interleaved ? arranged : comm), where});
      };
      INFO(size << " threads in placement " << static_cast<int>(where));
      REQUIRE_NOTHROW(
          rondo::threads::run(size, rank, options_for(where, settings.value_or(rondo::options{}))));
    }
  }
}
