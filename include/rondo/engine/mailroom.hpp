#pragma once

// Runs a communicator's sends and receives. Receives take messages in the order in which they were
// posted, and each rank's messages in the order in which it sent them.

#include <algorithm>
#include <cstdint>
#include <list>
#include <string>
#include <utility>
#include <vector>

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

  /// All ranks set the same one, before any sends a message.
  void set_postmark(std::uint64_t postmark) { postmark_ = postmark; }

  void tell_all(envelope::purpose kind, std::string_view words) noexcept {
    announce(link_->host(), postmark_, kind, words);
  }

  bool is_idle() const { return active_.empty(); }
  bool has_room_for(const job& batch) const {
    return active_.size() + batch.messages.size() <= most_messages;
  }

  void post(job& batch) {
    batch.unfinished = 0;
    for (const message& item : batch.messages) {
      if (item.peer == no_rank) continue;
      courier<Transport>& carrier = *active_.emplace_back(hire());
      ++batch.unfinished;
      carrier.begin(batch, item);
      if (carrier.is_unmatched()) look_for_mail(carrier);
    }
    batch.done = batch.unfinished == 0;
  }

  /// Returns whether anything moved.
  bool advance() {
    bool moved = false;
    bool expecting = false;
    for (courier<Transport>*& carrier : active_) {
      const outcome result = carrier->advance();
      moved = moved || result != outcome::waiting;
      expecting = expecting || carrier->is_unmatched();
      if (result != outcome::finished) continue;
      job& owner = carrier->owner();
      owner.done = --owner.unfinished == 0;
      idle_.push_back(std::exchange(carrier, nullptr));
      std::push_heap(idle_.begin(), idle_.end(), comes_later);
    }
    if (moved) std::erase(active_, nullptr);
    return (expecting && sort_mail()) || moved;
  }

  /// Reads what has arrived until a receive takes something, and returns whether one did.
  bool sort_mail() {
    while (inbox_.fetch(unclaimed_)) {
      const auto letter = std::prev(unclaimed_.end());
      envelope& head = letter->head();
      if (head.postmark != postmark_) {
        inbox_.recycle(unclaimed_, letter);
        continue;
      }
      if (head.kind != envelope::purpose::message) {
        throw peer_failure{{reinterpret_cast<const char*>(head.contents()), to_size(head.count)},
                           head.kind == envelope::purpose::timeout};
      }
      for (courier<Transport>* receiver : active_) {
        if (hand_over(letter, *receiver)) return true;
      }
    }
    return false;
  }

  /// The first of a job's messages that is still under way, if any.
  const message* first_unfinished(const job& batch) const {
    for (const courier<Transport>* each : active_) {
      if (&each->owner() == &batch) return &each->item();
    }
    return nullptr;
  }

  /// Ends every job with `failure`.
  void abandon(const std::exception_ptr& failure) noexcept {
    inbox_.abandon();
    for (courier<Transport>* each : active_) {
      if (!each) continue;
      each->abandon();
      each->owner().error = failure;
      each->owner().done = true;
    }
    active_.clear();
  }

 private:
  using letters = typename inbox<typename Transport::host_type>::letters;

  static bool comes_later(const courier<Transport>* a, const courier<Transport>* b) {
    return a->own_stream() > b->own_stream();
  }

  /// Always the earliest idle one, so that a repeated call finds its buffers the right size.
  courier<Transport>* hire() {
    if (idle_.empty()) {
      return &couriers_.emplace_back(*link_, envelope_tag + 1 + static_cast<int>(couriers_.size()),
                                     postmark_);
    }
    std::pop_heap(idle_.begin(), idle_.end(), comes_later);
    courier<Transport>* earliest = idle_.back();
    idle_.pop_back();
    return earliest;
  }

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
  std::uint64_t postmark_ = 1;
  letters unclaimed_;
  std::list<courier<Transport>> couriers_;
  std::vector<courier<Transport>*> active_;
  std::vector<courier<Transport>*> idle_;  ///< A heap.
};

}  // namespace rondo::detail
