#pragma once

// Sets up shared memory on every node of a communicator, or on none.

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "rondo/call/driver.hpp"
#include "rondo/call/launch.hpp"
#include "rondo/engine/rank_state.hpp"
#include "rondo/node/region.hpp"
#include "rondo/node/topology.hpp"

namespace rondo::detail {

/// Why a rank cannot have shared memory. It is empty if the rank can.
using excuse = std::array<char, 96>;

/// Collective: tries to give `shared` its memory by one means, and returns every rank's excuse.
inline std::vector<excuse> try_sharing(driver& engine, const sharing& means, region& shared,
                                       std::string_view purpose, const label& where) {
  const topology& ranks = engine.ranks();
  excuse trouble{};
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception& failure) {
      std::string_view{failure.what()}.copy(trouble.data(), trouble.size() - 1);
    }
  };

  const sharing& own = ranks.local_size() == 1 ? heap_sharing : means;
  ticket issued{};
  std::shared_ptr<void> offer;
  shared.memory = nullptr;
  if (ranks.local_rank == 0) attempt([&] { offer = own.offer(shared.bytes(), issued); });
  if (trouble[0] != 0) issued = {};
  issued = collect(engine, issued, purpose, where)[to_size(ranks.neighbours.front())];
  if (issued != ticket{}) {
    attempt([&] {
      shared.memory = own.accept(issued, shared.bytes(), shared.parts[to_size(ranks.local_rank)]);
    });
  }
  return collect(engine, trouble, purpose, where);
}

/// Collective: a region on each node with `own_bytes` for this rank. If any rank cannot have it,
/// all get nothing, and the first time, that rank warns and says what happens `instead`.
inline std::optional<region> share(driver& engine, index own_bytes, std::string_view purpose,
                                   const label& where, std::string_view instead) {
  region shared;
  const std::vector<index> sizes = collect(engine, own_bytes, purpose, where);
  for (const int rank : engine.ranks().neighbours) {
    const index pages = std::max<index>(ceil_div(sizes[to_size(rank)], page_bytes), 1);
    shared.parts.push_back({shared.parts.empty() ? 0 : shared.bytes(), pages * page_bytes});
  }

  for (const sharing* means = &engine.shared_memory();; means = means->second_choice) {
    const std::vector<excuse> troubles = try_sharing(engine, *means, shared, purpose, where);
    const auto first =
        std::ranges::find_if(troubles, [](const excuse& each) { return each[0] != 0; });
    if (first == troubles.end()) return shared;
    if (means->second_choice) continue;
    if (!engine.home()->warned_of_memory.exchange(true) &&
        first - troubles.begin() == engine.rank()) {
      warn(text("rank ", engine.rank(), " cannot have shared memory for ", purpose,
                label_text(where), " (", first->data(), "), so ", instead,
                ". Check the room in /dev/shm."));
    }
    return std::nullopt;
  }
}

}  // namespace rondo::detail
