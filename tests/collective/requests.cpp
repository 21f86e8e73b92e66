#include <chrono>
#include <thread>

#include "support/algorithms.hpp"

using namespace std::chrono_literals;
using test::communicator;
using test::expect;
using test::on_ranks;

static_assert(std::movable<rondo::request> && !std::copyable<rondo::request>);
static_assert(std::movable<rondo::persistent> && !std::copyable<rondo::persistent>);

TEST_CASE("requests can be waited for in any order") {
  on_ranks(test::some_sizes, [](const communicator& comm) {
    std::vector<std::vector<int>> data;
    std::vector<rondo::request> requests;
    for (int i = 0; i < 20; ++i) {
      data.emplace_back(test::to_size(1 + i * i * 100), i);
      requests.push_back(rondo::iallreduce(comm, data.back(), rondo::sum));
    }
    if (comm.rank() % 2 == 0) std::ranges::reverse(requests);
    for (rondo::request& each : requests) each.wait();
    for (int i = 0; i < 20; ++i) expect(data[test::to_size(i)].back() == i * comm.size());
    expect(requests.front().test() && rondo::request{}.test());
  });
}

TEST_CASE("starting never waits, and a barrier holds until the last rank comes") {
  on_ranks({3}, [](const communicator& comm) {
    for (const auto& how : test::choices<test::operation::barrier>()) {
      int token = 0;
      if (comm.rank() == 2) {
        rondo::recv(comm, token, 0);
        rondo::recv(comm, token, 1);
        rondo::barrier(comm, how);
        continue;
      }
      rondo::request barrier = rondo::ibarrier(comm, how);
      for (int i = 0; i < 50; ++i) expect(!barrier.test());
      rondo::send(comm, token, 2);
      while (!barrier.test()) std::this_thread::yield();
    }
  });
}

TEST_CASE("progress() alone completes a request") {
  on_ranks({2}, [](const communicator& comm) {
    std::vector<int> data(200000, 1);
    rondo::request started = rondo::iallreduce(comm, data, rondo::sum);
    for (; data.front() != 2 || data[99999] != 2 || data.back() != 2; std::this_thread::yield())
      rondo::progress();
    started.wait();
    expect(data == std::vector(200000, 2));
  });
}

TEST_CASE("a request keeps its own copy of the reduction, shapes and counts") {
  on_ranks({3}, [](const communicator& comm) {
    std::array data{3, 0, 4, 0};
    std::array<int, 3> ranks{};
    const int rank = comm.rank();
    const auto start = [&] {
      const auto add = [modulus = std::vector{5}](int a, int b) { return (a + b) % modulus[0]; };
      const std::vector<short> ones(3, 1);
      return std::pair{rondo::iallreduce(comm, rondo::view(data.data(), {2}, {2}), add),
                       rondo::iallgatherv(comm, rank, ranks, rondo::counts{ones})};
    };
    auto [first, second] = start();
    second.wait();
    first.wait();
    expect(data == std::array{4, 0, 2, 0} && ranks == std::array{0, 1, 2});
  });
}

TEST_CASE("persistent calls see new data at each start") {
  on_ranks(test::some_sizes, [](const communicator& comm) {
    std::vector<double> in(3000);
    std::vector<double> out(in.size());
    int word = 0;
    auto sum = rondo::persistent_allreduce(comm, in, out, rondo::sum);
    auto most = rondo::persistent_allreduce(comm, in, rondo::max, rondo::ring{});
    auto tell = rondo::persistent_broadcast(comm, word, comm.size() - 1);
    for (int step = 0; step < 4; ++step) {
      std::ranges::fill(in, step + comm.rank());
      word = step * comm.rank();
      sum.start();
      tell.start();
      test::expect_error<rondo::argument_error>([&] { sum.start(); }, {"before it has finished"});
      tell.wait();
      while (!sum.test()) std::this_thread::yield();
      most.run();
      const int last = comm.size() - 1;
      expect(out.back() == comm.size() * (step + last / 2.0) && in.back() == step + last &&
             word == step * last);
    }
  });
}

TEST_CASE("dropping an unfinished request fails the communicator on every rank") {
  on_ranks(
      {3},
      [](const communicator& comm) {
        std::vector<int> data(100000, 1);
        const auto hears_of_it = [&](const std::function<void()>& call) {
          test::expect_error<rondo::transport_error>(
              call, {"rank 1 dropped", "allreduce(sum) of int32[100000]"});
        };
        if (comm.rank() == 1) {
          rondo::recv(comm, data[0], 0);
          rondo::recv(comm, data[0], 2);
          static_cast<void>(rondo::iallreduce(comm, data, rondo::sum));
        } else {
          hears_of_it([&] {
            rondo::send(comm, 1, 1);
            rondo::recv(comm, data[0], 1);
          });
        }
        hears_of_it([&] { rondo::allreduce(comm, data, rondo::sum); });
        expect(data == std::vector(100000, 1));
      },
      rondo::options{});
}

TEST_CASE("an exception in a reduction reaches its rank, and the others hear why") {
  on_ranks(
      {2},
      [](const communicator& comm) {
        std::vector<int> data(400000, 1);
        const auto add = [&](int a, int b) {
          return comm.rank() == 0 ? throw std::range_error{"overflow!"} : a + b;
        };
        const auto calls = [&] {
          rondo::allreduce(comm, data, add, rondo::recursive_doubling{});
          rondo::barrier(comm);
        };
        comm.rank() == 0
            ? test::expect_error<std::range_error>(calls)
            : test::expect_error<rondo::transport_error>(calls, {"rank 0", "overflow!"});
      },
      rondo::options{});
}

TEST_CASE("a wait that outlasts the timeout throws") {
  on_ranks(
      {2},
      [](const communicator& comm) {
        std::vector<int> data(1000, 1);
        if (comm.rank() == 1) std::this_thread::sleep_for(1200ms);
        test::expect_error<rondo::timeout_error>(
            [&] {
              if (comm.rank() == 1) rondo::recv(comm, data, 0);
              rondo::allreduce(comm, data, rondo::sum);
            },
            {"rank 0 has waited 1 s", "for rank 1", "requests.cpp:"});
        expect(data == std::vector(1000, 1));
      },
      rondo::options{.timeout = 1s});
}
