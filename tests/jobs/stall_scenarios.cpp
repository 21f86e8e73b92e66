// Ranks that are late.

#include <array>
#include <csignal>
#include <filesystem>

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

/// Each rank waits on one communicator for a rank that waits on another. With the argument
/// "thread", a second thread of rank 0's breaks that after a while.
const whole crossed{
    "crossed", [](const arguments& given) {
      const bool has_thread = given.at(0) == "thread";
      const rondo::mpi::environment env{has_thread ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED};
      const std::array both{communicator{MPI_COMM_WORLD}, communicator{MPI_COMM_WORLD}};
      const auto own = static_cast<std::size_t>(world_rank());
      const std::jthread second{[&] {
        if (!has_thread || own != 0) return;
        nap(1.5);
        add_up(both[1]);
      }};
      report([&] {
        add_up(both.at(own));
        if (own == 1) add_up(both[0]);
        say("done");
      });
    }};

/// The cycle closes only after the warning.
const on_world late_deadlock{"late_deadlock", [](communicator& comm, const arguments& /*given*/) {
                               int token = 0;
                               if (comm.rank() == 1) nap(1);
                               report([&] { rondo::recv(comm, token, 1 - comm.rank()); });
                             }};

/// The argument is the seconds of work between two tests of a standing receive.
const on_world listeners{"listeners", [](communicator& comm, const arguments& given) {
                           const double work = std::stod(given.at(0));
                           int token = 0;
                           rondo::request open = rondo::irecv(comm, token, 1 - comm.rank());
                           report([&] {
                             for (const double end = MPI_Wtime() + (work > 0 ? 1.5 : 30);
                                  MPI_Wtime() < end && !open.test();) {
                               if (work > 0) nap(work);
                             }
                             rondo::send(comm, 1, 1 - comm.rank());
                             open.wait();
                             say("done");
                           });
                         }};

/// Two jobs' ranks have the same numbers. One of the second job's stops, and then its namesake is
/// late.
const whole merged{
    "merged", [](const arguments& /*given*/) {
      const rondo::mpi::environment env;
      MPI_Comm other = MPI_COMM_NULL;
      MPI_Comm_get_parent(&other);
      const bool is_child = other != MPI_COMM_NULL;
      const communicator own{MPI_COMM_WORLD};
      if (!is_child) {
        const std::string program = std::filesystem::read_symlink("/proc/self/exe");
        std::string name = "merged";
        std::array<char*, 2> words{name.data(), nullptr};
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        if (MPI_Comm_spawn(program.c_str(), words.data(), 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                           &other, MPI_ERRCODES_IGNORE) != MPI_SUCCESS) {
          return say("cannot spawn");
        }
      }
      MPI_Comm both = MPI_COMM_NULL;
      MPI_Intercomm_merge(other, is_child ? 1 : 0, &both);
      const communicator all{both};
      if (all.rank() == 3) nap(1.2);
      add_up(all);
      if (all.rank() == 3) static_cast<void>(std::raise(SIGSTOP));
      if (all.rank() == 1) nap(1.5);
      if (!is_child) add_up(own);
      if (all.rank() == 0) std::_Exit(0);
      nap(60);
    }};

/// Rank 1 keeps a barrier on the move while it computes, and rank 0 needs its message first.
const on_world computing{"computing", [](communicator& comm, const arguments& /*given*/) {
                           int token = 0;
                           if (comm.rank() == 0) rondo::recv(comm, token, 1);
                           rondo::request started = rondo::ibarrier(comm);
                           for (int step = 0; step < 120 && comm.rank() == 1; ++step) {
                             nap(0.01);
                             rondo::progress();
                           }
                           if (comm.rank() == 1) rondo::send(comm, token, 0);
                           started.wait();
                         }};

/// Each rank waits for the other, and rank 1 keeps a barrier open where rank 0 asks after it.
const on_world open_barrier{"open_barrier", [](communicator& comm, const arguments& /*given*/) {
                              const communicator twin = comm.split(0);
                              const rondo::request started =
                                  comm.rank() == 1 ? rondo::ibarrier(comm) : rondo::request{};
                              int token = 0;
                              rondo::recv(comm.rank() == 0 ? comm : twin, token, 1 - comm.rank());
                            }};

/// One of the requests of wait_any stands still, while the other moves for longer than the timeout.
const on_world one_moves{
    "one_moves", [](communicator& comm, const arguments& /*given*/) {
      const communicator twin = comm.split(0);
      std::vector<int> data(std::size_t{1} << 20U, 1);
      const auto slow_sum = [calls = std::make_shared<int>()](int left, int right) {
        if (++*calls % 5000 == 0) nap(0.012);
        return left + right;
      };
      int token = 0;
      std::array requests{comm.rank() == 0 ? rondo::irecv(comm, token, 1) : rondo::request{},
                          rondo::iallreduce(twin, data, slow_sum)};
      rondo::wait_any(requests);
      if (comm.rank() == 1) rondo::send(comm, token, 0);
      rondo::wait_all(requests);
    }};

const whole late_to_start{"late_to_start", [](const arguments& /*given*/) {
                            const rondo::mpi::environment env;
                            const int rank = world_rank();
                            if (rank == 1) nap(1);
                            report([] { add_up(communicator{MPI_COMM_WORLD}); });
                            MPI_Barrier(MPI_COMM_WORLD);
                          }};

const on_world late_to_construct{"late_to_construct",
                                 [](communicator& comm, const arguments& /*given*/) {
                                   if (comm.rank() == 2) nap(1.5);
                                   add_up(communicator{MPI_COMM_WORLD});
                                 }};

}  // namespace
}  // namespace scenario
