// The docs' samples of calls, each with what it takes for granted and a check of what it does.

#include <Eigen/Core>
#include <iostream>
#include <sstream>
#include <thread>

#include "rondo/adapters/dlpack.hpp"
#include "rondo/adapters/eigen.hpp"
#include "rondo/dynamic.hpp"
#include "rondo/mpi.hpp"
#include "rondo/rondo.hpp"
#include "support/catch.hpp"

// sample: internals/extending/an-adapter

namespace {

// sample: internals/extending/a-transport

const rondo::mpi::communicator& both() { return rondo::mpi::attach(MPI_COMM_WORLD); }

}  // namespace

TEST_CASE("the tutorial") {
  const auto& comm = both();
  // sample: tutorial/part-of-an-array
  CHECK(matrix == std::vector<double>{1, 2, 1, 1, 1, 2, 1, 1, 1, 2, 1, 1});

  // sample: tutorial/uneven-parts
  CHECK((all.size() == 1 && all[0] == 7 && counts == std::vector<std::int64_t>{0, 1}));

  // sample: tutorial/working-meanwhile
  CHECK(gradient[4] == 0.5);

  const std::ostringstream printed;
  std::streambuf* const usual = std::cout.rdbuf(printed.rdbuf());
  // sample: tutorial/when-ranks-disagree
  std::cout.rdbuf(usual);
  const auto place = printed.str().find("rank 1: allreduce(sum) of float32[998] at tutorial.md");
  CHECK((place != std::string::npos) == (comm.rank() == 0));
}

TEST_CASE("communicators and data") {
  int argc = 0;
  char** argv = nullptr;
  MPI_Comm raw = MPI_COMM_SELF;
  {
    // sample: reference/operations/communicators
    CHECK((comm.size() == 2 && cached.size() == 1));
  }
  const auto& comm = both();
  std::array<int, 12> memory{0, 1, 2, 3, 4, 5};
  int* const pointer = memory.data();
  const int n = 5;
  // sample: reference/types/views-and-tensors
  CHECK((matrix(1, 1) == 5 && column[1] == 5 && owned(2, 3) == 0 && shared.size() == 5));

  // sample: reference/tuning/asking-what-a-call-would-take
  CHECK(name == "shared memory, sliced");
}

TEST_CASE("a call before and after its port") {
  const int n = 5;
  std::vector<double> x(n, 1);
  // sample: guides/porting/the-first-call
  CHECK(x[4] == 4);
}

TEST_CASE("messages and requests") {
  const auto& comm = both();
  const int to = 1 - comm.rank();
  const int from = to;
  const int left = to;
  const int right = to;
  int data = comm.rank();
  const int in = 10 + comm.rank();
  int out = 0;
  std::array edge{20 + comm.rank()};
  std::array ghosts{0};
  // sample: reference/operations/sends-receives-and-exchanges
  CHECK((data == from && got.tag == 7 && out == 10 + from && ghosts[0] == 20 + from));

  std::array requests{rondo::ibarrier(comm), rondo::ibroadcast(comm, data, 0)};
  std::array uses{0, 0};
  const auto use = [&](std::size_t position) { ++uses.at(position); };
  // sample: reference/operations/requests
  CHECK((data == 1 && uses == std::array{1, 1}));
}

TEST_CASE("exact sums") {
  const auto& comm = both();
  const std::vector density{1e16, 1.0, -1e16};
  const std::vector r{2.0};
  const std::vector z{3.0};
  std::vector forces{0.25};
  // sample: reference/sums/exact-sums
  CHECK((mass == 2 && rho == 12 && forces[0] == 0.5));

  struct cell {
    double mass, height;
  };
  const std::vector<cell> cells{{2, 3}, {1, 1}};
  const std::vector residuals{1.0, 2.0};
  // sample: reference/sums/the-accumulator
  CHECK((energy == 14 && sums[1].value() == 6));
}

TEST_CASE("other libraries' arrays") {
  const auto& comm = both();
  // sample: reference/types/other-libraries-arrays
  CHECK(stiffness.sum() == 36 + 6);

  std::vector<float> memory(6, comm.rank() == 0 ? 4 : 9);
  std::array<std::int64_t, 2> shape{2, 3};
  const DLTensor tensor{memory.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 0};
  // sample: reference/types/dlpack
  CHECK(memory[5] == 8);
}

namespace {

// sample: internals/extending/an-algorithm

}  // namespace

TEST_CASE("an algorithm, a reduction and an adapter of one's own") {
  const auto& comm = both();
  int data = comm.rank() + 5;
  // sample: internals/extending/an-algorithm-2
  CHECK(data == 5);

  const double own = comm.rank() - 0.5;
  // sample: internals/extending/a-reduction
  CHECK((all.least == -0.5 && all.most == 0.5));
  // sample: internals/extending/types-and-reductions-at-run-time
  CHECK(most == 0.5);

  std::vector<float> pixels(6, 1);
  rondo::allreduce(comm, image{pixels.data(), 2, 2, 3}, rondo::sum);
  CHECK(pixels == std::vector<float>{2, 2, 1, 2, 2, 1});
}

TEST_CASE("a transport of one's own") {
  const auto queues = std::make_shared<parts::thread_link::network>(2);
  std::array<std::int64_t, 2> bytes{};
  std::array data{std::vector<int>(100'000, 1), std::vector<int>(100'000, 2)};
  const auto live = [&](std::size_t rank) {
    const auto state = std::make_shared<parts::progress_engine>();
    state->introduce({.identity = static_cast<int>(rank), .job_size = 2});
    const auto comm = make_metered({{queues, static_cast<int>(rank)}, &bytes[rank]}, state);
    rondo::allreduce(comm, data[rank], rondo::sum, rondo::ring{});
  };
  std::thread other{live, 1};
  live(0);
  other.join();
  CHECK((data[0].back() == 3 && data[1].front() == 3));
  CHECK((bytes[0] >= 400'000 && bytes[0] < 401'000));
}
