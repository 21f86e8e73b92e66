#pragma once

// A rank that lets go of a communicator says farewell, so that nobody waits for it for ever. On a
// large one, telling all would take P * P messages. There it tells the next rank, which every
// collective involves, and the ranks that it has had messages with.

#include <chrono>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "rondo/core/layout.hpp"

namespace rondo::detail {

struct farewell {
  std::uint64_t collectives = 0;  ///< That the rank has finished.
  int rank = 0;
  int threw = 0;  ///< Whether an exception was under way.

  std::string_view words() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

class departures {
 public:
  departures(int rank, int size) : rank_{rank}, partners_(to_size(size), size <= few ? 1 : 0) {
    partners_[to_size((rank + 1) % size)] = 1;
    heard_.reserve(few);
  }

  void add_partner(int rank) { partners_[to_size(rank)] = 1; }
  bool must_tell(int rank) const { return rank != rank_ && partners_[to_size(rank)] != 0; }

  void hear(std::string_view words) {
    news& added = heard_.emplace_back(news{.when = clock::now()});
    std::memcpy(static_cast<void*>(&added.said), words.data(), sizeof added.said);
  }

  /// A rank that has left before this collective, which counts from zero.
  const farewell* absent_from(std::uint64_t collective) const {
    for (const news& each : heard_) {
      if (each.said.collectives <= collective && each.holds(false)) return &each.said;
    }
    return nullptr;
  }

  /// `racing` says that the end of a transfer with that rank may still be on its way.
  const farewell* from(int rank, bool racing) const {
    for (const news& each : heard_) {
      if (each.said.rank == rank && each.holds(racing)) return &each.said;
    }
    return nullptr;
  }

  /// The last to leave, once all other ranks have.
  const farewell* from_all() const {
    const bool alone = !heard_.empty() && heard_.size() + 1 == partners_.size();
    return alone && heard_.back().holds(false) ? &heard_.back().said : nullptr;
  }

 private:
  using clock = std::chrono::steady_clock;

  static constexpr int few = 32;

  struct news {
    farewell said{};
    clock::time_point when{};

    /// A rank that threw gets time to print why, before another's exit makes the launcher kill it.
    bool holds(bool racing) const {
      return (said.threw == 0 && !racing) || clock::now() - when > std::chrono::seconds{1};
    }
  };

  int rank_;
  std::vector<char> partners_;
  std::vector<news> heard_;
};

}  // namespace rondo::detail
