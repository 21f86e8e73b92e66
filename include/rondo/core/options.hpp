#pragma once

#include <chrono>
#include <string>

namespace rondo {

/// How a communicator behaves. Give every rank the same options; a split inherits them.
/// New members only ever go at the end, so designated initializers keep working.
struct options {
  /// A wait that sees nothing move for this long throws `timeout_error`. Zero waits for ever.
  std::chrono::duration<double> timeout{0};
  /// A wait that sees nothing move for this long prints one warning. Zero never warns.
  std::chrono::duration<double> warn_after{60};
  /// What errors call the communicator.
  std::string name{};
  /// Whether the ranks of a node talk through shared memory. One rank's `false` holds for all.
  bool shared_memory = true;
  /// Treats each machine as several nodes of this many ranks. Zero keeps machines whole.
  int ranks_per_node = 0;
};

}  // namespace rondo
