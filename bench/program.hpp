// The outside of a benchmark.
#pragma once

#include <mpi.h>

#include <concepts>
#include <string>
#include <string_view>

#include <rondo/mpi.hpp>

#include "common/flags.hpp"
#include "common/program.hpp"
#include "common/together.hpp"

namespace bench {

/// As `examples::run_program`, at the lowest thread level, where no MPI takes locks.
int run_benchmark(std::string_view name, int& argc, char**& argv,
                  std::invocable<rondo::mpi::communicator&> auto body) {
  return examples::run_program(name, argc, argv, body, MPI_THREAD_SINGLE);
}

/// Collective. Returns the flags as one text. Throws on all ranks if any has a bad flag, or if
/// their flags differ.
inline std::string parse_same_flags(rondo::mpi::communicator& comm, CLI::App& app, int argc,
                                    char** argv) {
  examples::parse_flags(comm, app, argc, argv);
  std::string arguments;
  for (int i = 1; i < argc; ++i) (arguments += i > 1 ? " " : "") += argv[i];
  examples::require_same(comm, "flags", "'" + arguments + "'");
  return arguments;
}

}  // namespace bench
