#pragma once

// One communicator's part in finding out why a wait does not end: it times its own waits, looks for
// ranks that have left or died, and carries and answers stall queries.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rondo/runtime/fault/stall_timer.hpp"
#include "rondo/runtime/request_queue.hpp"

namespace rondo::detail {

template <host_link Link>
class watchdog {
 public:
  watchdog(const comm_info& info, request_queue<Link>& requests, progress_engine::member& owner)
      : info_{&info},
        requests_{&requests},
        owner_{&owner},
        timer_{*info.home, info.settings, &owner} {}

  void restart() { timer_.restart(); }

  /// For each poll of a wait in which nothing has moved. It throws if the wait is to end.
  void keep_watch(const request_state& awaited, waiting how) {
    timer_.is_due(requests_->moves(), how) ? examine({*this, awaited, how == waiting::blocked})
                                           : info_->home->help_all_but(owner_);
  }

  /// Sends a message to those ranks whose identities are `wanted`, and crosses them off.
  [[gnu::cold]] void circulate(const stall_message& sent, std::vector<char>& wanted) noexcept {
    for (int peer = 0; peer < info_->size; ++peer) {
      const auto identity = to_size(info_->identities[to_size(peer)]);
      if (identity < wanted.size() && std::exchange(wanted[identity], 0) != 0 &&
          peer != info_->rank)
        succeeds([&] { tell(peer, sent); });
    }
  }

  /// A rank that is not `stalled` may be at its own work, and so late for all but the collective
  /// that it keeps on the move. It answers the ranks that wait in that one, and the others only
  /// once it has stalled.
  [[gnu::cold]] void answer_queries(const stalled_wait* stalled) {
    const coll_queue<Link>& collectives = requests_->collectives();
    if (!stalled && !collectives.is_running()) return;
    log_messages();
    std::erase_if(unanswered_, [&](const open_query& query) {
      if (!stalled && query.meeting != collectives.meeting()) return false;
      tell(rank_of(query.from),
           {{.kind = stall_message::purpose::answer,
             .from = info_->home->facts().identity,
             .running = collectives.meeting(),
             .time = stalled ? stalled->waited : stall_timer::seconds{}},
            stalled ? stalled->describe() : wait_state_of(*collectives.first(), false)});
      return true;
    });
  }

  /// Passes the messages that have come to this rank's other waits.
  [[gnu::cold]] void log_messages() {
    for (const std::string& bytes : std::exchange(requests_->messages().stall_messages(), {})) {
      stall_message heard = read(bytes);
      if (const open_query query{heard.head.from, heard.wait.meeting};
          heard.head.kind == stall_message::purpose::query) {
        std::erase_if(unanswered_, [&](const open_query& old) { return old.from == query.from; });
        unanswered_.push_back(query);
      }
      info_->home->stalls().add(std::move(heard));
    }
  }

 private:
  struct open_query {
    int from;
    std::uint64_t meeting;
  };

  struct own_wait final : stalled_wait {
    own_wait(const watchdog& waiter, const request_state& request, bool blocked)
        : owner{&waiter},
          awaited{&request},
          is_blocked{blocked && !waiter.info_->home->has_active_beside(waiter.owner_)} {
      waited = waiter.timer_.waited();
    }
    wait_state describe() const override { return owner->wait_state_of(*awaited, is_blocked); }

    const watchdog* owner;
    const request_state* awaited;
    bool is_blocked;
  };

  /// The size, for a rank that is not in this communicator.
  int rank_of(int identity) const {
    return static_cast<int>(std::ranges::find(info_->identities, identity) -
                            info_->identities.begin());
  }

  /// Jobs number their ranks apart. So between two, a rank goes by the complement of its number
  /// here.
  [[gnu::cold]] void tell(int peer, stall_message sent) {
    const int job_size = info_->home->facts().job_size;
    const auto translate = [&](int& identity) {
      if (std::max(identity, info_->identities[to_size(peer)]) >= job_size)
        identity = ~rank_of(identity);
    };
    translate(sent.head.from);
    for (int& each : sent.wait.awaited) translate(each);
    requests_->link().tell(peer, {.kind = envelope::purpose::stall_message}, sent.encode());
  }

  [[gnu::cold]] stall_message read(std::string_view bytes) const {
    stall_message heard = stall_message::decode(bytes);
    const auto translate = [&](int& number) {
      if (number >= 0) return;
      number = ~number < info_->size ? info_->identities[to_size(~number)]
                                     : std::numeric_limits<int>::max();
    };
    translate(heard.head.from);
    for (int& each : heard.wait.awaited) translate(each);
    return heard;
  }

  [[gnu::cold]] void examine(const own_wait& wait) {
    const request_state& awaited = *wait.awaited;
    const stalled_wait* const stalled = timer_.is_stalled() ? &wait : nullptr;
    info_->home->help_all_but(owner_, stalled);
    answer_queries(stalled);
    requests_->audit(awaited);
    const bool is_long = timer_.idle().count() > 1;
    if (const p2p_batch* batch = requests_->messages_behind(awaited)) {
      const auto [item, left] = requests_->messages().stranded(*batch, is_long);
      if (left) throw left->complaint(*info_, describe(awaited, item));
    }
    // Unchecked calls go on a stream whether or not their other ranks are still there.
    const std::uint64_t finished = requests_->collectives().all_finished();
    if (awaited.device.used && finished > 0) {
      if (const close_notice* left = requests_->messages().gone().absent_from(finished - 1))
        throw left->complaint(*info_, describe(awaited));
    }
    // By then a launcher that ends the job when a rank dies has done so, and has said more.
    if (is_long) check_vitals(awaited);
    if (stalled) timer_.check(wait);
  }

  [[gnu::cold]] wait_state wait_state_of(const request_state& awaited, bool is_blocked) const {
    wait_state wait = requests_->describe_wait(awaited);
    wait.title = info_->title();
    wait.members = info_->identities;
    for (int& peer : wait.awaited) peer = wait.members[to_size(peer)];
    wait.communicator = info_->id | 1U;
    wait.is_blocked = is_blocked && requests_->depends_on_peers_alone(awaited);
    wait.is_only_caller = info_->home->facts().threads != threading::any;
    return wait;
  }

  /// One neighbour at a time, since a node may have hundreds of ranks that all do this.
  void check_vitals(const request_state& awaited) {
    const std::vector<int>& neighbours = info_->ranks.neighbours;
    const std::size_t turn = to_size(info_->ranks.local_rank) + ++examined_;
    // A new context's ranks do not yet know their neighbours.
    const int peer = neighbours.empty() ? static_cast<int>(turn % to_size(info_->size))
                                        : neighbours[turn % neighbours.size()];
    if (!requests_->is_dead(peer)) return;
    const wait_state wait = requests_->describe_wait(awaited);
    if (requests_->messages_behind(awaited) && std::ranges::count(wait.awaited, peer) == 0) return;
    throw transport_error{text("rank ", peer, " has died, and rank ", info_->rank,
                               " waits for it on ", info_->title(), " in ", wait.call),
                          {{peer}}};
  }

  const comm_info* info_;
  request_queue<Link>* requests_;
  progress_engine::member* owner_;
  stall_timer timer_;
  std::vector<open_query> unanswered_;  ///< Each rank's latest.
  std::size_t examined_ = 0;
};

}  // namespace rondo::detail
