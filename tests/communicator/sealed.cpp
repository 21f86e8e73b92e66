// Proves the transport concept: the engine runs everything on memory that it cannot touch.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "collective/sweep.hpp"
#include "rondo/rondo.hpp"
#include "support/session.hpp"

namespace {

using sealed_communicator = test::any_communicator<test::sealed_space>;
static_assert(rondo::detail::transport<test::sealed_link>);

void on_sealed_ranks(const std::vector<int>& sizes,
                     const std::function<void(const sealed_communicator&)>& body) {
  using network = rondo::detail::thread_link::network;
  for (const int size : sizes) {
    if (size > test::setting("TEST_MOST_RANKS", size)) continue;
    const auto talk = std::make_shared<network>(test::to_size(size));
    const auto data = std::make_shared<network>(test::to_size(size));
    const auto rank = [&](rondo::threads::communicator& host) {
      const auto engine = std::make_shared<rondo::detail::engine<test::sealed_link>>(
          test::sealed_link{{talk, host.rank()}, {data, host.rank()}}, rondo::options{},
          engine_of(host).home());
      // Even sizes agree within one node, and odd ones across two.
      rondo::detail::settle(*engine, host.rank() % (1 + size % 2), rondo::detail::heap_sharing, {});
      body({engine.get(), test::placement::machine});
    };
    INFO(size << " ranks");
    REQUIRE_NOTHROW(rondo::threads::run(size, rank));
  }
}

}  // namespace

TEST_CASE("the host cannot read sealed memory") {
  rondo::tensor<int, 1, test::sealed_space> sealed({1});
  const pid_t child = ::fork();
  if (child == 0) {
    ::close(STDERR_FILENO);  // A sanitizer would report the fault.
    static_cast<void>(std::signal(SIGSEGV, [](int /*signal*/) { ::_exit(42); }));
    ::_exit(*static_cast<volatile int*>(sealed.data()) & 1);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 42);
}

TEST_CASE("sealed memory passes the sweep") {
  on_sealed_ranks(test::all_sizes, test::sweep<test::sealed_space>);
}

TEST_CASE("sealed memory passes the large sweep") {
  on_sealed_ranks({2, 3, 4}, test::sweep_large<test::sealed_space>);
}

TEST_CASE("sealed memory passes the random trials") {
  on_sealed_ranks(test::all_sizes, test::random_trials<test::sealed_space>);
}

TEST_CASE("counts are found for sealed memory, and disagreements are reported") {
  on_sealed_ranks({3}, [](const sealed_communicator& comm) {
    rondo::tensor<int, 1, test::sealed_space> own({comm.rank() + 1});
    std::fill_n(test::vault::get().open(own.data()), own.size(), comm.rank());
    auto [all, counts] = rondo::allgatherv(comm, own);
    const int* values = test::vault::get().open(all.data());
    test::expect(std::vector(values, values + all.size()) == std::vector{0, 1, 1, 2, 2, 2});
    test::expect(counts == std::vector<std::int64_t>{1, 2, 3});
    test::expect_error<rondo::mismatch_error>([&] { rondo::allreduce(comm, own, rondo::sum); },
                                              {"int32[3]"});
  });
}
