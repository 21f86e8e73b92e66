// Ranks that are late.

#include "jobs/scenario.hpp"

namespace scenario {
namespace {

/// Arguments: the seconds of sleep, how the others wait, and the ranks that sleep.
const on_world sleeper{
    "sleeper", [](communicator& comm, const arguments& given) {
      const bool late = std::count(given.begin() + 2, given.end(), text(comm.rank())) > 0;
      if (late) nap(std::stod(given.at(0)));
      std::vector<float> data(1000, 1);
      const auto call = [&] {
        if (given.at(1) == "blocking") return rondo::allreduce(comm, data, rondo::sum, "energy");
        std::array started{rondo::iallreduce(comm, data, rondo::sum, "energy")};
        if (given.at(1) == "wait_any") rondo::wait_any(started);
        while (!started[0].test()) nap(0.002);
      };
      if (late) {
        try {
          call();
        } catch (const rondo::timeout_error&) {
          say("the late rank has heard");
        }
        return;
      }
      report([&] {
        call();
        require(data == std::vector(1000, static_cast<float>(comm.size())), "the sum");
        say("done");
      });
    }};

/// Each rank receives from the next, but for the last, which sleeps.
const on_world chain{
    "chain", [](communicator& comm, const arguments& /*given*/) {
      int token = 5;
      comm.rank() == comm.size() - 1 ? nap(1.5) : void(rondo::recv(comm, token, comm.rank() + 1));
      if (comm.rank() > 0) rondo::send(comm, token, comm.rank() - 1);
      add_up(comm);
    }};

/// On a 2 x 2 grid, rank 0 waits in its row for rank 1, which waits in its column for rank 3.
const on_world grid{"grid", [](communicator& comm, const arguments& /*given*/) {
                      const communicator row = comm.split(comm.rank() / 2);
                      const communicator column = comm.split(2 + comm.rank() % 2);
                      if (comm.rank() == 3) nap(1.5);
                      if (comm.rank() == 1) nap(0.15);
                      report([&] {
                        add_up(column, 4, "column");
                        add_up(row, 4, "row");
                      });
                    }};

const on_world deadlock{
    "deadlock", [](communicator& comm, const arguments& /*given*/) {
      int token = 0;
      report([&] { comm.rank() == 1 ? void(rondo::recv(comm, token, 0)) : rondo::barrier(comm); });
    }};

const on_world late_to_construct{"late_to_construct",
                                 [](communicator& comm, const arguments& /*given*/) {
                                   if (comm.rank() == 2) nap(1.5);
                                   add_up(communicator{MPI_COMM_WORLD});
                                 }};

}  // namespace
}  // namespace scenario
