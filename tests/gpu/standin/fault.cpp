// Faults that show only as ranks run, deadlock among them.

#include <algorithm>
#include <set>

#include "member.hpp"

namespace standin::detail {
namespace {

/// Follows who waits for whom. A rank counts as blocked only if nothing in its communicator has
/// moved since it looked. It then needs a later group of its peer, so a cycle can never clear.
class cycle_search {
 public:
  explicit cycle_search(const member& start) : start_(start) {}

  /// The way from `rank` of `view`'s communicator back to the start, in words; empty if none.
  std::string from(const member& view, int rank) {
    if (!seen_.emplace(view.name, rank).second) return {};
    const std::uint64_t epoch = epochs_.try_emplace(view.name, view.shared->epoch).first->second;
    const std::uint64_t blocked = view.shared->seats[rank].blocked;
    if (blocked == 0) return through_stream(view, rank);
    if (blocked >> most_ranks != epoch) return {};
    for (int peer = 0; peer < view.size; ++peer) {
      if ((blocked >> peer & 1) == 0) continue;
      const bool closes = view.name == start_.name && peer == start_.rank;
      const std::string rest = closes ? std::string() : from(view, peer);
      if (closes || !rest.empty())
        return text(" waits for rank ", peer, closes ? "" : ", which", rest);
    }
    return {};
  }

 private:
  /// A rank of this process may have its next group queued behind another communicator's.
  std::string through_stream(const member& view, int rank) {
    for (const member* local : per_process<live_members>()) {
      if (local->name != view.name || local->rank != rank) continue;
      if (local->halted() || local->unfinished.empty()) break;
      const member* ahead = obstacle(local->unfinished.front()).owner;
      if (!ahead || ahead == local || ahead->halted()) break;
      const std::string rest = ahead == &start_ ? " is the first" : from(*ahead, ahead->rank);
      if (rest.empty()) break;
      return text(" is queued behind rank ", ahead->rank, " of another communicator, which", rest);
    }
    return {};
  }

  const member& start_;
  std::set<std::pair<std::string_view, int>> seen_;
  std::map<std::string_view, std::uint64_t> epochs_;
};

}  // namespace

void raise_fault(member& self, const std::string& why) {
  segment& shared = *self.shared;
  if (shared.fault_claimed.exchange(true)) return;
  why.copy(shared.fault.data(), shared.fault.size() - 1);
  shared.fault_written = true;
  has_failed(self);
}

bool has_failed(member& self) {
  if (self.error == ncclSuccess && !self.halted() && self.shared->fault_written) {
    fail(self, ncclInvalidUsage, self.shared->fault.data());
    record_violation(self.error_text);
  }
  return self.error != ncclSuccess;
}

void block_on(member& self, unsigned peers, std::uint64_t epoch) {
  const std::uint64_t blocked = epoch << most_ranks | peers;
  const bool is_news = self.own_seat().blocked.exchange(blocked) != blocked;
  // The search is too slow for every poll, and a deadlock will still be there later.
  const auto now = steady_clock::now();
  if (is_news) self.next_search = now + std::chrono::milliseconds(2);
  if (now < self.next_search) return;
  self.next_search = now + std::chrono::milliseconds(2);
  const std::string cycle = cycle_search(self).from(self, self.rank);
  if (cycle.empty()) return;
  raise_fault(self, text("deadlock: rank ", self.rank, cycle,
                         ". Is a group missing, or do ranks call in different orders?"));
}

bool is_awaited(const member& self) {
  return std::any_of(self.shared->seats.items, self.shared->seats.items + self.size,
                     [&](const seat& peer) { return (peer.blocked >> self.rank & 1) != 0; });
}

}  // namespace standin::detail
