// The outside of an MPI program: start-up, one message for a failure, and the exit status.
#pragma once

#include <concepts>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>

#include <rondo/mpi.hpp>

#include "flags.hpp"
#include "together.hpp"

namespace examples {

/// Starts MPI, calls `body` with a communicator of all ranks, and returns the status for `main`.
/// An error that all ranks throw is printed once, after `name`, and all fail. Any other aborts the
/// job, because the remaining ranks would wait for this one for ever.
int run_program(std::string_view name, int& argc, char**& argv,
                std::invocable<rondo::mpi::communicator&> auto body,
                int thread_level = MPI_THREAD_SERIALIZED) {
  // One write, so that the launcher cannot interleave it with another rank's.
  const auto complain = [&](const std::string& message) {
    std::cerr << std::string(name) + ": " + message + '\n';
  };
  try {
    const rondo::mpi::environment env{argc, argv, thread_level};
    rondo::mpi::communicator comm{MPI_COMM_WORLD};
    const auto fail_together = [&](const std::exception& error) {
      if (comm.rank() == 0) complain(error.what());
      // A launcher may kill rank 0, message unprinted, as soon as another rank fails.
      rondo::barrier(comm);
      return EXIT_FAILURE;
    };
    try {
      body(comm);
      return EXIT_SUCCESS;
    } catch (const help_shown&) {
      return EXIT_SUCCESS;
    } catch (const shared_error& error) {
      return fail_together(error);
    } catch (const rondo::mismatch_error& error) {
      return fail_together(error);
    } catch (const std::exception& error) {
      complain(error.what() + (" (on rank " + std::to_string(comm.rank()) + ")"));
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return EXIT_FAILURE;
}

}  // namespace examples
