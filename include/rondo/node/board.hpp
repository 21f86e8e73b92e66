#pragma once

// The ranks of a node move in steps. In each, a rank fills its slot, publishes it, waits until all
// have done so, and reads theirs. Slots alternate between two: whoever has seen every rank publish
// step s knows that they are done reading step s - 1, and may fill that slot again.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "rondo/core/task.hpp"
#include "rondo/node/region.hpp"

namespace rondo::detail {

/// A few microseconds: longer than a running peer takes, and far shorter than a time slice.
inline constexpr int brief_spins = 128;

inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// The first cache line of a slot. A tiny call crosses between cores in this line alone.
struct alignas(cache_line) notice {
  /// Only the owner writes it. Its release and acquire publish the rest of the slot.
  std::atomic<std::uint32_t> step;
  std::uint32_t buffer;  ///< The shared buffer that holds the owner's input, or zero.
  vote ballot;
  std::array<std::byte, 32> payload;
};
static_assert(sizeof(notice) == cache_line && std::atomic<std::uint32_t>::is_always_lock_free);

class board {
 public:
  /// The room after a slot's notice.
  static constexpr index capacity = index{256} * 1024;
  static constexpr index slot_bytes = capacity + page_bytes;
  static constexpr index bytes_per_rank = 2 * slot_bytes;

  board(region memory, int local_rank)
      : memory_{std::move(memory)},
        rank_{local_rank},
        size_{static_cast<int>(memory_.parts.size())} {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// The slot that this rank will publish next.
  notice& draft() const { return slot(rank_, step_ + 1); }
  /// A rank's slot in the current step.
  notice& of(int rank) const { return slot(rank, step_); }

  /// Where a slot keeps a payload of this size.
  static std::byte* payload(notice& slot, index bytes) {
    return bytes <= std::ssize(slot.payload) ? slot.payload.data()
                                             : reinterpret_cast<std::byte*>(&slot + 1);
  }

  void publish() {
    draft().step.store(step_ + 1, std::memory_order_release);
    ++step_;
    arrived_ = 0;
  }

  /// Publishes a task's first step before the task has begun.
  void publish_ahead() {
    publish();
    ahead_ = true;
  }
  /// Returns whether there was such a step, which is the caller's from now on.
  bool claim_ahead() { return std::exchange(ahead_, false); }

  bool has_arrived(int rank) const {
    return rank == rank_ || of(rank).step.load(std::memory_order_acquire) == step_;
  }

  bool all_arrived() {
    while (arrived_ < size_ && has_arrived(arrived_)) ++arrived_;
    return arrived_ == size_;
  }

  /// Voids the current step, for a rank that fails in it: what it has published is stale, and its
  /// buffers may change under peers that read them in place. A slower peer may still finish the
  /// step before.
  void give_up() const noexcept {
    std::uint64_t none = 0;
    flag().compare_exchange_strong(none, raised | step_, std::memory_order_seq_cst);
  }

  /// Whether the current step is void. If not, what was just read from peers' buffers was not
  /// changing.
  bool is_given_up() const {
#if !defined(__SANITIZE_THREAD__)  // GCC refuses fences there.
    std::atomic_thread_fence(std::memory_order_acquire);
#endif
    const std::uint64_t word = flag().load(std::memory_order_acquire);
    return word != 0 && static_cast<std::int32_t>(step_ - static_cast<std::uint32_t>(word)) >= 0;
  }

 private:
  static constexpr std::uint64_t raised = std::uint64_t{1} << 32U;

  std::byte* part_of(int rank) const { return memory_.memory.get() + rank * bytes_per_rank; }

  /// Two ranks also trade slots each time round. Each then writes to lines that it has just read,
  /// and that are in its own cache, which takes up to 40% off a call.
  notice& slot(int rank, std::uint32_t step) const {
    const int holder = size_ == 2 ? rank ^ static_cast<int>((step >> 1U) & 1U) : rank;
    return *reinterpret_cast<notice*>(part_of(holder) + (step & 1U) * slot_bytes);
  }

  /// Lies in the unused end of the first rank's last page, away from the lines that change.
  std::atomic<std::uint64_t>& flag() const {
    return *reinterpret_cast<std::atomic<std::uint64_t>*>(part_of(0) + bytes_per_rank - cache_line);
  }

  region memory_;
  int rank_;
  int size_;
  int arrived_ = 0;
  std::uint32_t step_ = 0;
  bool ahead_ = false;
};

}  // namespace rondo::detail
