#pragma once

// Sets up shared memory on every node of a communicator, or on none.

#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "rondo/engine/driver.hpp"
#include "rondo/engine/launch.hpp"
#include "rondo/node/region.hpp"
#include "rondo/node/topology.hpp"

namespace rondo::detail {

/// Collective: a region on each node with `own_bytes` for this rank. If any rank cannot have it,
/// all get nothing, and that rank warns and says what happens `instead`.
inline std::optional<region> share(driver& engine, index own_bytes, std::string_view purpose,
                                   const label& where, std::string_view instead) {
  const topology& ranks = engine.ranks();
  using complaint = std::array<char, 96>;
  complaint trouble{};
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception& failure) {
      std::string_view{failure.what()}.copy(trouble.data(), trouble.size() - 1);
    }
  };

  region shared;
  const std::vector<index> sizes = collect(engine, own_bytes, purpose, where);
  for (const int rank : ranks.neighbours) {
    const index pages = std::max<index>(ceil_div(sizes[to_size(rank)], page_bytes), 1);
    shared.parts.push_back({shared.parts.empty() ? 0 : shared.bytes(), pages * page_bytes});
  }

  const sharing& means = ranks.local_size() == 1 ? heap_sharing : engine.shared_memory();
  ticket issued{};
  std::shared_ptr<void> offer;
  if (ranks.local_rank == 0) attempt([&] { offer = means.offer(shared.bytes(), issued); });
  if (trouble[0] != 0) issued = {};
  issued = collect(engine, issued, purpose, where)[to_size(ranks.neighbours.front())];
  if (issued != ticket{}) {
    attempt([&] {
      shared.memory = means.accept(issued, shared.bytes(), shared.parts[to_size(ranks.local_rank)]);
    });
  }

  const std::vector<complaint> troubles = collect(engine, trouble, purpose, where);
  for (int rank = 0; rank < engine.size(); ++rank) {
    if (troubles[to_size(rank)][0] == 0) continue;
    if (rank == engine.rank()) {
      warn(text("rank ", rank, " cannot have shared memory for ", purpose, label_text(where), " (",
                trouble.data(), "), so ", instead, ". Check the room in /dev/shm."));
    }
    return std::nullopt;
  }
  return shared;
}

}  // namespace rondo::detail
