// The arguments of a timed call, which rondo and MPI both get ready-made.
#pragma once

#include <cstddef>
#include <optional>

#include <rondo/mpi.hpp>

#include "collectives.hpp"
#include "elements.hpp"
#include "layout.hpp"

namespace bench {

struct call {
  const rondo::mpi::communicator* comm;
  collective kind;
  schedule plan;
  const type_info* type;
  fold reduction;
  int root;
  const layout* shape;
  std::byte* input;  ///< In place, it points into the output.
  std::byte* output;
  /// Made by the first call of an `exchange`, which is never timed.
  mutable std::optional<rondo::exchange> batch{};
};

/// Makes the call with MPI's own collective, on `MPI_COMM_WORLD`.
void call_mpi(const call& it);

/// Whether MPI can make the call.
bool mpi_can(collective kind, const type_info& type, bool in_place, int root);

}  // namespace bench
