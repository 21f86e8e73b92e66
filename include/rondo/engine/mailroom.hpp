#pragma once

// Runs a communicator's sends and receives. Receives take messages in the order in which they were
// posted, and each rank's messages in the order in which it sent them.

#include <algorithm>
#include <list>
#include <string>
#include <string_view>

#include "rondo/engine/courier.hpp"
#include "rondo/engine/envelope.hpp"
#include "rondo/engine/job.hpp"

namespace rondo::detail {

/// Thrown within the engine when another rank says that it has given up.
struct peer_failure {
  std::string cause;
  bool timed_out;
};

template <transport Transport>
class mailroom {
 public:
  /// Each has a tag to itself.
  static constexpr std::size_t most_messages = last_tag - envelope_tag;

  explicit mailroom(Transport& link) : link_{&link}, inbox_{link.host()} {}

  bool is_idle() const { return active_.empty(); }
  bool has_room_for(const job& batch) const {
    return active_.size() + batch.messages.size() <= most_messages;
  }

  void post(job& batch) {
    batch.unfinished = 0;
    for (const message& item : batch.messages) {
      if (item.peer == no_rank) continue;
      if (idle_.empty())
        idle_.emplace_back(*link_, envelope_tag + 1 + static_cast<int>(active_.size()));
      active_.splice(active_.end(), idle_, idle_.begin());
      ++batch.unfinished;
      active_.back().begin(batch, item);
      if (active_.back().is_unmatched()) look_for_mail(active_.back());
    }
    batch.done = batch.unfinished == 0;
  }

  /// Returns whether anything moved.
  bool advance() {
    bool moved = false;
    bool expecting = false;
    for (auto each = active_.begin(); each != active_.end();) {
      const auto current = each++;
      const outcome result = current->advance();
      moved = moved || result != outcome::waiting;
      expecting = expecting || current->is_unmatched();
      if (result != outcome::finished) continue;
      job& owner = current->owner();
      owner.done = --owner.unfinished == 0;
      idle_.splice(idle_.begin(), active_, current);
    }
    return (expecting && sort_mail()) || moved;
  }

  /// Reads what has arrived until a receive takes something, and returns whether one did.
  bool sort_mail() {
    while (inbox_.fetch(unclaimed_)) {
      const auto letter = std::prev(unclaimed_.end());
      envelope& head = letter->head();
      if (head.kind != envelope::purpose::message) {
        throw peer_failure{{reinterpret_cast<const char*>(head.contents()), to_size(head.count)},
                           head.kind == envelope::purpose::timeout};
      }
      for (courier<Transport>& receiver : active_) {
        if (hand_over(letter, receiver)) return true;
      }
    }
    return false;
  }

  /// The first of a job's messages that is still under way, if any.
  const message* first_unfinished(const job& batch) const {
    for (const courier<Transport>& each : active_) {
      if (&each.owner() == &batch) return &each.item();
    }
    return nullptr;
  }

  /// Ends every job with `failure`.
  void abandon(const std::exception_ptr& failure) noexcept {
    inbox_.abandon();
    for (courier<Transport>& each : active_) {
      each.abandon();
      each.owner().error = failure;
      each.owner().done = true;
    }
    active_.clear();
  }

 private:
  using letters = typename inbox<typename Transport::host_type>::letters;

  bool hand_over(typename letters::iterator letter, courier<Transport>& receiver) {
    if (!receiver.accepts(letter->source, letter->head())) return false;
    receiver.match(letter->source, letter->head());
    inbox_.recycle(unclaimed_, letter);
    return true;
  }

  void look_for_mail(courier<Transport>& receiver) {
    for (auto letter = unclaimed_.begin(); letter != unclaimed_.end(); ++letter) {
      if (hand_over(letter, receiver)) return;
    }
  }

  Transport* link_;
  inbox<typename Transport::host_type> inbox_;
  letters unclaimed_;
  std::list<courier<Transport>> active_;
  std::list<courier<Transport>> idle_;
};

}  // namespace rondo::detail
