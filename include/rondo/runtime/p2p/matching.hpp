#pragma once

// Starts a communicator's sends and receives, and reads its envelopes. Receives take messages in
// the order in which they were posted, and each rank's in the order in which it sent them. A
// neighbour's may come through the queue or over the link, so envelopes are numbered.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "rondo/runtime/check/call_history.hpp"
#include "rondo/runtime/fault/close_notices.hpp"
#include "rondo/runtime/fault/failure.hpp"
#include "rondo/runtime/fault/stall_query.hpp"
#include "rondo/runtime/p2p/active_messages.hpp"
#include "rondo/runtime/p2p/early_envelopes.hpp"
#include "rondo/runtime/p2p/posted_receive.hpp"
#include "rondo/runtime/stream/group_notices.hpp"

namespace rondo::detail {

template <host_link Link>
class matching {
 public:
  static constexpr std::size_t most_messages = std::size_t{1} << 20U;

  matching(const comm_info& info, comm_link<Link>& link, shm_runner* node, p2p_pool<Link>& pool)
      : info_{&info},
        link_{&link},
        pool_{&pool},
        has_queue_{node != nullptr},
        peers_{info, link, node, pool.staging()},
        active_{peers_, pool},
        gone_{info.rank, info.size} {}

  close_notices& gone() { return gone_; }
  const close_notices& gone() const { return gone_; }
  active_messages<Link>& active() { return active_; }
  const active_messages<Link>& active() const { return active_; }
  /// The messages of stall queries that have come, and that nobody has read.
  std::vector<std::string>& stall_messages() { return stall_messages_; }
  std::vector<group_notice>& group_notices() { return group_notices_; }

  /// Likewise the audits, and the messages of collectives that have not fitted their receives.
  std::vector<heard_call>& heard_calls() { return heard_calls_; }

  /// Whether anything has come that no receive has taken.
  bool has_unread() { return !unexpected_.empty() || link_->shared().has_unread(link_->own()); }

  template <std::invocable<envelope&> Visit>
  void for_each_unexpected(const Visit& visit) const {
    for (const auto* list : unexpected_.all()) {
      for (const received_envelope& each : *list) visit(each.head());
    }
  }

  [[gnu::cold]] void send_audit(int peer, std::string_view note, const label& where) {
    message item{
        .data = {}, .type = {}, .peer = peer, .tag = one_way_tag, .sending = true, .note = &note};
    item.type.members_hash = 1;
    alignas(envelope) std::array<std::byte, envelope::most_bytes> memory;
    envelope& head = peers_.writer_for(item, where, true).write(memory.data(), 0);
    head.kind = envelope::purpose::audit;
    link_->address(head, peer);
    link_->post(peer, head, head.bytes);
  }

  bool is_idle() const { return posted_.empty() && active_.empty(); }
  bool has_room_for(const p2p_batch& batch) const {
    const std::size_t added = batch.bundles.empty() ? batch.messages.size() : batch.bundles.size();
    return posted_.size() + active_.size() + added <= most_messages;
  }
  /// Whether a message here may have lent the user's memory to the link.
  bool is_lending() const {
    bool lends = false;
    active_.for_each([&](const auto& each) { lends = lends || each.owner().is_lending(); });
    return lends;
  }

  /// Sends a short message to a neighbour whose queue has room, and otherwise returns false.
  bool try_send(const message& item, const label& where) {
    if (!has_queue_ || item.peer == no_rank) return false;
    peer_state& to = peers_[item.peer];
    if (!to.queue || to.sent != to.numbered || !peers_.encloses(item, to) ||
        !peers_.enqueue(item.peer, peers_.writer_for(item, where, true)))
      return false;
    ++to.numbered;
    gone_.add_partner(item.peer);
    return true;
  }

  /// Likewise takes one that is next in the queue and fits, or comes in a moment.
  bool try_receive(const message& item, status& result) {
    if (!has_queue_ || item.peer == no_rank || !is_idle() || !unexpected_.empty() ||
        peers_.is_remote(item.peer))
      return false;
    bool has_taken = false;
    const auto take = [&](envelope& head) {
      has_taken = is_next_and_whole(head) &&
                  match_key{item.peer, item.tag, match_space::host}.takes(key_for(head)) &&
                  try_unpack(head, item);
      if (!has_taken) return false;
      count_received(head);
      result = {head.source, head.tag};
      return true;
    };
    for (int polls = 0;
         polls < brief_spins && !link_->own().has_arrivals.load(std::memory_order_relaxed);
         ++polls) {
      if (link_->shared().read_queue(link_->own(), take)) break;
      relax();
    }
    return has_taken;
  }

  void post(p2p_batch& batch) {
    batch.unfinished = 1;  // So that it cannot end before its last message has begun.
    batch.times.algorithm = "messages";
    batch.bundles.empty() ? post_messages(batch) : post_bundles(batch);
    if (--batch.unfinished == 0) batch.end_on_host();
  }

  /// Ends a batch that is one receive or probe, if that is still posted.
  bool cancel(p2p_batch& batch) {
    if (batch.done || (batch.device.used && !batch.device.is_cancellable) ||
        batch.messages.size() != 1)
      return false;
    message& item = batch.messages.front();
    if (!posted_.remove({&batch, &item}, spare_)) return false;
    if (peers_.is_remote(item.peer)) --remote_receives_;
    batch.device.watched = false;
    end_message(peers_, batch, item);
    return true;
  }

  /// Returns whether anything moved.
  bool advance() {
    bool moved = has_queue_ && !posted_.empty() && read_queue(false);
    moved = (!active_.empty() && active_.advance()) || moved;
    const bool polls_link =
        remote_receives_ > 0 || !early_.empty() || (!active_.empty() && active_.awaits_answer());
    return ((polls_link || !posted_.empty()) && read_envelopes(polls_link)) || moved;
  }

  /// Takes from the message queue while receives are posted or, if it `drains`, all that is there.
  /// Returns whether a receive took anything.
  bool read_queue(bool drains) {
    bool moved = false;
    const auto take = [&](envelope& head) {
      if (!is_next_and_whole(head) || !posted_.find(key_for(head), &spare_)) return false;
      moved = true;
      if (!deliver(head, spare_.front())) return false;
      count_received(head);
      return true;
    };
    for (int turns = 0; turns < 4096 && has_queue_ && (drains || !posted_.empty()); ++turns) {
      if (!link_->shared().read_queue(link_->own(), take)) break;
      while (read_envelopes(false)) moved = true;
    }
    return moved;
  }

  /// Reads what has arrived until a receive takes something, and returns whether one did.
  bool read_envelopes(bool polls_link = true) {
    bool moved = false;
    while (!moved && link_->shared().fetch(link_->own(), arrived_, polls_link))
      moved = read_arrived();
    return moved;
  }

  /// Keeps the detached sends moving.
  void sweep() { pool_->sweep(); }

  [[gnu::cold]] wait_state describe_wait(const p2p_batch& batch) const {
    wait_state wait;
    const message* first = nullptr;
    for_each_unfinished(batch, [&](const message& item, int peer, bool /*is_matched*/) {
      if (!first) first = &item;
      if (peer != any_source) wait.awaited.push_back(peer);
      for (int rank = 0; peer == any_source && rank < info_->size; ++rank) {
        if (!gone_.has(rank)) wait.awaited.push_back(rank);
      }
    });
    for (const int rank : info_->ranks.neighbours) {
      if (is_held_up() && info_->home->vitals_of(info_->identities[to_size(rank)]) != vitals::alive)
        wait.awaited.push_back(rank);
    }
    wait.call = describe(batch, first);
    return wait;
  }

  /// Whether messages may be here, behind one that a neighbour has yet to finish.
  bool is_held_up() const { return has_queue_ && link_->shared().is_queue_held_up(); }

  /// One of a batch's messages whose peer has left, and that peer's notice. A peer may not have
  /// known that it was needed, so a wait that `is_long` also sends it a liveness probe.
  [[gnu::cold]] std::pair<const message*, const close_notice*> stranded(const p2p_batch& batch,
                                                                        bool is_long) {
    std::pair<const message*, const close_notice*> found{};
    // The peer's last message may be among those still to be read.
    if (is_held_up() || link_->shared().has_unread(link_->own())) return found;
    for_each_unfinished(batch, [&](const message& item, int rank, bool is_matched) {
      if (found.second || (is_matched && !item.sending && batch.bundles.empty())) return;
      const int peer = rank == any_source ? gone_.first_present() : rank;
      const bool may_ask = is_long && peer != info_->rank && !gone_.has(peer);
      if (may_ask && link_->has_left(peer)) gone_.infer(peer);
      found = {&item, rank == any_source ? gone_.from_all() : gone_.from(peer, is_matched)};
    });
    return !found.second && is_long && batch.device.used ? unreceived(batch) : found;
  }

  /// Ends every batch with a failure. Its requests are kept unless the link `is_done` with them.
  [[gnu::cold]] void end_all(const failure& why, bool is_done) noexcept {
    active_.for_each([&](const auto& each) { why.end(each.owner()); });
    active_.clear(is_done);
    if (stray_) why.end(*std::exchange(stray_, nullptr));
    spare_.clear();
    posted_.take_all(spare_);
    for (const posted_receive& each : spare_) why.end(*each.owner);
  }

  void drop_unexpected() noexcept {
    unexpected_.take_all(arrived_);
    early_.take_all(arrived_);
    if (!arrived_.empty()) link_->shared().drop_all(arrived_);
  }

 private:
  static match_key key_for(const envelope& head) { return {head.source, head.tag, head.space}; }

  bool is_next_and_whole(const envelope& head) {
    return head.encloses() && early_.empty() && head.sequence == peers_[head.source].received;
  }

  void count_received(const envelope& head) {
    ++peers_[head.source].received;
    gone_.add_partner(head.source);
  }

  void post_messages(p2p_batch& batch) {
    // How many of its receives must wait for their messages depends on timing.
    if (spare_.size() < batch.messages.size()) spare_.resize(batch.messages.size());
    for (message& item : batch.messages) {
      if (item.peer == no_rank && item.fit) item.fit(item.target, 0, 0);
      if (item.peer == no_rank) continue;
      if (item.peer != any_source) gone_.add_partner(item.peer);
      if (item.on_host && !peers_.is_remote(item.peer)) batch.times.algorithm = "shared memory";
      if (item.sending && try_send(item, batch.where)) continue;
      ++batch.unfinished;
      item.sending ? active_.add(batch, item) : post_receive({&batch, &item});
    }
  }

  void post_bundles(p2p_batch& batch) {
    for (const bundle& each : batch.bundles) {
      if (each.is_relayed && batch.skips_relayed) continue;
      gone_.add_partner(each.first->peer);
      if (each.shortcut) batch.times.algorithm = "shared memory";
      ++batch.unfinished;
      active_.add(batch, each);
    }
  }

  void post_receive(const posted_receive& receive) {
    if (!receive.owner->blocks) peers_.count_open(*receive.item, 1);
    if (peers_.is_remote(receive.item->peer)) ++remote_receives_;
    if (received_envelope* const found =
            unexpected_.empty()
                ? nullptr
                : unexpected_.find(key_of(receive), receive.is_probe() ? nullptr : &arrived_)) {
      if (deliver(found->head(), receive)) recycle();
      return;
    }
    spare_.front() = receive;
    posted_.push(spare_, spare_.begin());
  }

  /// Returns whether the message is taken, which by a probe it is not.
  bool deliver(envelope& head, posted_receive receive) {
    const auto& [owner, item] = receive;
    if (peers_.is_remote(item->peer)) --remote_receives_;
    owner->result = {head.source, head.tag};
    if (receive.is_probe()) {
      *static_cast<message_info*>(item->target) = head.info();
      end_message(peers_, *owner, *item);
      return false;
    }
    bool fits = false;
    try {
      fits = accept(head, receive, *info_);
      if (!fits && head.tag == one_way_tag) heard_calls_.emplace_back(head, true);
      if (!head.encloses() && head.on_host()) {
        active_.add(*owner, *item, head, fits);
        return true;
      }
    } catch (...) {
      // It is in no list, so the failure that follows would not end it.
      stray_ = owner;
      throw;
    }
    if (!head.on_host()) {
      item->matched_bytes = head.count * head.type.size;
      item->is_misfit = !fits;
      if (!fits) owner->device.stray_bytes = item->matched_bytes;
    }
    if (fits && head.on_host()) unpack(item->data, 0, head.count, head.data());
    end_message(peers_, *owner, *item);
    return true;
  }

  void recycle() noexcept { link_->shared().recycle(arrived_, arrived_.begin()); }

  /// Deals with the one envelope in `arrived_`, and with any that were waiting for it. Returns
  /// whether a request has moved.
  [[gnu::noinline]] bool read_arrived() {
    if (arrived_.front().head().kind != envelope::purpose::message) {
      const bool moved = read_news(arrived_.front().head());
      recycle();
      return moved;
    }
    const int source = arrived_.front().head().source;
    if (arrived_.front().head().sequence != peers_[source].received) {
      early_.add(arrived_);
      return false;
    }
    bool moved = false;
    do {
      envelope& head = arrived_.front().head();
      count_received(head);
      const bool is_awaited = posted_.find(key_for(head), &spare_) != nullptr;
      is_awaited&& deliver(head, spare_.front()) ? recycle()
                                                 : unexpected_.push(arrived_, arrived_.begin());
      moved = moved || is_awaited;
    } while (!early_.empty() && early_.take(source, peers_[source].received, arrived_));
    return moved;
  }

  [[gnu::cold]] bool read_news(envelope& head) {
    using enum envelope::purpose;
    if (head.is_failure()) throw detail::failure::decode(head.words(), head.source, head.tag);
    if (head.kind == audit) heard_calls_.emplace_back(head, false);
    if (head.kind == clear_to_send) active_.clear_to_send(head);
    if (head.kind == credit) peers_[head.source].credit = static_cast<int>(head.count);
    if (head.kind == close_notice) gone_.hear(head.words());
    if (head.kind == group_notice) group_notices_.push_back(notice_in(head));
    if (head.kind == stall_message) stall_messages_.emplace_back(head.words());
    return head.kind == clear_to_send;
  }

  template <std::invocable<const message&, int, bool> Visit>
  void for_each_unfinished(const p2p_batch& batch, const Visit& visit) const {
    active_.for_each([&](const auto& each) {
      if (&each.owner() == &batch) visit(each.item(), each.peer(), true);
    });
    for (const auto* list : posted_.all()) {
      for (const posted_receive& each : *list) {
        if (each.owner == &batch) visit(*each.item, each.item->peer, false);
      }
    }
  }

  /// A rank closes a GPU communicator only once its stream has run, so sends that are still here
  /// when all their peers have left were never received.
  std::pair<const message*, const close_notice*> unreceived(const p2p_batch& batch) const {
    const message* found = nullptr;
    for (const message& item : batch.messages) {
      if (item.peer == no_rank) continue;
      if (!item.sending || !gone_.has(item.peer)) return {};
      if (item.data.size > 0) found = &item;
    }
    return {found, found ? gone_.from(found->peer, false) : nullptr};
  }

  const comm_info* info_;
  comm_link<Link>* link_;
  p2p_pool<Link>* pool_;
  bool has_queue_;
  int remote_receives_ = 0;  ///< Of the posted ones.
  peer_table<Link> peers_;
  match_queue<posted_receive, true> posted_;
  std::list<posted_receive> spare_;
  p2p_batch* stray_ = nullptr;
  active_messages<Link> active_;
  envelope_queue arrived_;  ///< The one in hand.
  match_queue<received_envelope, false> unexpected_;
  early_envelopes early_;
  close_notices gone_;
  std::vector<std::string> stall_messages_;
  std::vector<group_notice> group_notices_;
  std::vector<heard_call> heard_calls_;
};

}  // namespace rondo::detail
