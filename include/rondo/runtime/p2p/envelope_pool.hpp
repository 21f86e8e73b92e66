#pragma once

// The memory of the envelopes that have arrived, and that no receive has yet taken.

#include <algorithm>
#include <cstddef>
#include <list>

#include "rondo/runtime/p2p/envelope.hpp"
#include "rondo/runtime/p2p/match_queue.hpp"
#include "rondo/transport/shm/message_queue.hpp"

namespace rondo::detail {

struct received_envelope {
  arena<host_space> memory;
  index bytes = 0;         ///< That it counts for.
  bool is_reused = false;  ///< Whether it has room for any.

  envelope& head() const { return *reinterpret_cast<envelope*>(memory.data()); }
  friend match_key key_of(const received_envelope& self) {
    return {self.head().source, self.head().tag, self.head().space};
  }
};
using envelope_queue = std::list<received_envelope>;

class envelope_pool {
 public:
  /// How many envelopes wait at once depends on timing, so some are made ahead of need.
  envelope_pool() {
    for (int i = 0; i < 16; ++i) make_spare();
  }

  /// Senders on the machine learn through this queue when they are to keep their data.
  void report_to(message_queue* queue) { queue_ = queue; }

  /// Adds room for one to the end of a list.
  std::byte* add_to(envelope_queue& list, index bytes) {
    if (spare_.empty()) make_spare();
    std::byte* const memory = spare_.front().memory.reserve(std::max(bytes, size_of<envelope>));
    spare_.front().bytes = bytes + bytes_beside_each;
    count_kept(spare_.front().bytes);
    list.splice(list.end(), spare_, spare_.begin());
    return memory;
  }

  void discard(envelope_queue& from, envelope_queue::iterator used) noexcept {
    count_kept(-used->bytes);
    used->is_reused ? spare_.splice(spare_.begin(), from, used) : void(from.erase(used));
  }

 private:
  static constexpr index most_kept_bytes = 64 * mib;
  static constexpr index bytes_beside_each = 128;

  void count_kept(index bytes) noexcept {
    const bool was_flooded = kept_bytes_ > most_kept_bytes;
    kept_bytes_ += bytes;
    if (queue_ && was_flooded != (kept_bytes_ > most_kept_bytes))
      queue_->owner.is_flooded = !was_flooded;
  }

  /// Past the first few, each is only as long as its envelope, and is used once.
  void make_spare() {
    constexpr int most_reused = 128;
    received_envelope& made = spare_.emplace_back();
    if (reused_ == most_reused) return;
    made.memory.reserve(message_queue::most_bytes);
    made.is_reused = true;
    ++reused_;
  }

  message_queue* queue_ = nullptr;
  envelope_queue spare_;
  index kept_bytes_ = 0;
  int reused_ = 0;
};

}  // namespace rondo::detail
