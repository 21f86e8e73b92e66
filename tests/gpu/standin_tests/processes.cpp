// The stand-in across a fork, which ThreadSanitizer cannot follow from a process that has threads.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "gpu/standin_tests/support.hpp"

namespace test {
namespace {

/// How each of `size` forked processes ends. It exits with what `body` returns.
ints in_processes(int size, const std::invocable<int> auto& body) {
  ints ends;
  std::fflush(nullptr);
  for (int rank = 0; rank < size; ++rank) {
    ends.push_back(fork());
    if (ends.back() != 0) continue;
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGSEGV, SIG_DFL);
    alarm(60);
    std::_Exit(body(rank));
  }
  for (int& end : ends) {
    int status = 0;
    waitpid(end, &status, 0);
    end = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }
  return ends;
}

}  // namespace

TEST_CASE("The host faults on device memory", "[standin][fork]") {
  gpu device;
  const volatile int* data = device.put(ints{0});
  CHECK(in_processes(1, [&](int /*rank*/) { return *data; }) == ints{-SIGSEGV});
}

TEST_CASE("Ranks may be processes", "[standin][fork]") {
  const ncclUniqueId id = new_id();
  SECTION("on devices of their own") {
    CHECK(in_processes(3, [&](int rank) {
            nccl_rank self(id, 3, rank, rank);
            return shift(self, 3, 300'001, true) && !shift(self, 3, 1, false) && caught("deadlock");
          }) == ints(3, 1));
  }
  SECTION("not on one device") {
    CHECK(in_processes(2, [&](int rank) { return nccl_rank(id, 2, rank, 0).started; }) ==
          ints(2, ncclInvalidUsage));
  }
  SECTION("unless they pose as different hosts") {
    CHECK(in_processes(2, [&](int rank) {
            setenv("NCCL_HOSTID", rank == 0 ? "a" : "b", 1);  // NOLINT(concurrency-mt-unsafe)
            nccl_rank self(id, 2, rank, 0);
            return shift(self, 2, 5, true);
          }) == ints(2, 1));
  }
  CHECK(!std::filesystem::exists(std::string("/dev/shm") + id.internal));
}

}  // namespace test
