#pragma once

// The check by messages. Ranks that disagree might pick different algorithms and never meet, so
// every collective opens with the same thing: signatures cross a `butterfly`.
//
// A schedule with the same partners *piggybacks*: its first rounds run within the check's. Its data
// reaches its place only if no rank of the merged group has seen a mismatch, and stays in scratch
// until the last signature is in. Where the butterfly has only one round, all ranks are partners,
// and any schedule's first round can go along.
//
// A call in which all pairs trade short parts at once needs no butterfly, since each rank hears
// from all. If only some ranks take that *shortcut*, their messages serve as the butterfly's, from
// which the others learn of it. Those then trade a message with each rank that they have not met,
// so that all pairs have, and all start again.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "rondo/runtime/check/consistency_check.hpp"
#include "rondo/runtime/check/signature_messages.hpp"
#include "rondo/runtime/coll/schedule_runner.hpp"
#include "rondo/runtime/coll/validate.hpp"
#include "rondo/schedule/butterfly.hpp"
#include "rondo/schedule/direct.hpp"
#include "rondo/schedule/recursive_quadrupling.hpp"

namespace rondo::detail {

template <data_link Link>
class signature_exchange {
 public:
  explicit signature_exchange(schedule_runner<Link>& schedules)
      : schedules_{&schedules}, messages_{schedules} {}

  /// Returns whether `work` piggybacks, if there is any. If so, and the signatures match, the
  /// schedule runner has what is left of it.
  bool begin(consistency_check& check, const group& ranks, const plan* work,
             const any_schedule* schedule) {
    check_ = &check;
    ranks_ = ranks;
    if (net_.size() != ranks.size) net_ = {ranks.size, schedules::butterfly::check_radix};
    own_ = check.carried();
    most_parts_ = 0;
    restart();
    if (!work || schedule->is_native() || has_private_counts(work->kind)) return false;
    const bool fits =
        net_.rounds() == 1 || (schedule->piggybacks && schedule->piggybacks(ranks.size));
    if (!fits && !has_shortcut(*work, *schedule)) return false;
    schedules_->begin(*work, *schedule, ranks);
    has_data_ = schedules_->segments() == 1;
    if (has_data_ && !fits) take_shortcut();
    return has_data_;
  }

  /// Comes after a `begin` without work, for a call with private counts. Its parts set out with the
  /// signatures, and arrive with them if no rank turns out to have a longer one than is offered.
  void offer_parts(const plan& work) {
    for (const bool sending : {false, true}) {
      std::uint32_t parts = 0;
      for (int peer = 0; peer < ranks_.size; ++peer)
        parts += private_count(work, ranks_.rank, peer, sending) > 0 ? 1U : 0U;
      most_parts_ = std::max(most_parts_, parts);
    }
    const bool is_rooted = work.kind != operation::alltoallv;
    if (ranks_.size > (is_rooted ? most_padded_ranks : most_offering_pairs)) return;
    const bool pads = is_rooted && net_.rounds() > 1;
    offered_ = work;
    offered_.longest = (pads ? padded_bytes : most_offered_bytes) / work.reduction.partial_size;
    schedules_->begin(offered_,
                      pads ? schedule_for_parts<recursive_quadrupling>(work.kind)
                           : schedule_for_parts<direct>(work.kind),
                      ranks_);
    has_data_ = has_offer_ = schedules_->segments() == 1;
    if (has_data_ && !pads && net_.rounds() > 1) take_shortcut();
  }
  /// Whether they have, once the check has finished.
  bool has_delivered_parts() const { return has_offer_ && has_data_; }
  /// Likewise whether no rank has more than a few parts that are not empty.
  bool has_few_parts() const { return most_parts_ > 0 && most_parts_ <= few_parts; }

  /// Sends the first messages, which `advance` otherwise does.
  void open() { open_round(); }

  outcome advance() {
    for (outcome result = outcome::waiting; stage_ != stage::done; result = outcome::moved) {
      // A rank on the shortcut discards nothing until it has heard from all, so followers that are
      // to be discarded are waited for only at the end.
      const bool needs_followers = (stage_ == stage::data && has_data_) || stage_ == stage::closing;
      if (!schedules_->test() || (needs_followers && !schedules_->test_lane())) return result;
      switch (stage_) {
        case stage::opening: open_round(); break;
        case stage::signatures: merge(); break;
        case stage::data: end_round(); break;
        default: patterns_ == both_patterns ? restart() : void(stage_ = stage::done);
      }
    }
    return outcome::finished;
  }

  void forsake() noexcept { messages_.forsake(); }

 private:
  enum class stage : std::uint8_t { opening, signatures, data, closing, done };

  // The patterns that ranks are known to have taken, as bits.
  static constexpr std::uint16_t by_butterfly = 1;
  static constexpr std::uint16_t by_shortcut = 2;
  static constexpr std::uint16_t both_patterns = by_butterfly | by_shortcut;

  /// The shortcut copies every part, and has a receive of the longest message open for each rank.
  static constexpr index most_shortcut_bytes = 4 * kib;
  static constexpr int most_shortcut_ranks = 128;
  /// An offer is sent in vain if another rank has a longer part.
  static constexpr index most_offered_bytes = 64 * kib;
  static constexpr int most_offering_pairs = 16;
  /// Parts that pass through other ranks all travel at this length.
  static constexpr index padded_bytes = 32;
  static constexpr int most_padded_ranks = 128;
  static constexpr std::uint32_t few_parts = 32;

  bool has_shortcut(const plan& work, const any_schedule& schedule) const {
    return work.kind == operation::alltoall && ranks_.size <= most_shortcut_ranks &&
           work.longest * work.reduction.partial_size <= most_shortcut_bytes &&
           schedule.plan(ranks_.size).rounds == 1;
  }

  void take_shortcut() {
    takes_shortcut_ = true;
    patterns_ = by_shortcut;
  }

  void restart() {
    check_->adopt(own_);
    round_ = 0;
    patterns_ = by_butterfly;
    has_data_ = has_offer_ = takes_shortcut_ = false;
    stage_ = stage::opening;
  }

  /// The ranks that find others on the shortcut have one more.
  int rounds() const {
    if (takes_shortcut_) return 1;
    return net_.rounds() + (patterns_ == both_patterns ? 1 : 0);
  }

  /// All ranks of a group give the same answer.
  bool may_carry_data() const {
    return has_data_ && patterns_ != both_patterns && check_->may_match() &&
           (!has_offer_ || check_->carried().longest <= offered_.longest);
  }

  [[gnu::noinline]] void list_face(int round) {
    const schedules::face now{net_, ranks_.rank, round};
    for (int member = 0; member < now.size(); ++member) {
      if (member == now.own()) continue;
      messages_.partners().push_back({now.partner(member)});
      const int extra = now.extra_partner(member);
      if (extra != schedules::face::none) messages_.partners().push_back({extra, false});
    }
  }

  /// Lists the ranks that have not been partners in an earlier round.
  [[gnu::noinline]] void list_strangers() {
    for (int round = 0; round < round_; ++round) list_face(round);
    std::array<bool, most_shortcut_ranks> is_met{};
    for (const auto& each : messages_.partners()) is_met[to_size(each.rank)] = true;
    messages_.partners().clear();
    for (int rank = 0; rank < ranks_.size; ++rank) {
      if (rank != ranks_.rank && !is_met[to_size(rank)]) messages_.partners().push_back({rank});
    }
  }

  void open_round() {
    messages_.partners().clear();
    takes_shortcut_ || round_ == net_.rounds() ? list_strangers() : list_face(round_);
    has_data_ = may_carry_data();
    messages_.send(ranks_,
                   {.calls = check_->carried(), .patterns = patterns_, .most_parts = most_parts_},
                   has_data_ ? schedules_->load() : std::span<due_transfer>{});
    stage_ = stage::signatures;
  }

  void merge() {
    for (const auto& each : messages_.partners()) {
      if (each.is_merged) check_->merge(each.received->calls);
      patterns_ |= each.received->patterns;
      most_parts_ = std::max(most_parts_, each.received->most_parts);
    }
    has_data_ = may_carry_data() && (round_ + 1 < rounds() || check_->lets_data_through());
    has_data_ ? messages_.accept() : messages_.discard();
    stage_ = stage::data;
  }

  void end_round() {
    if (has_data_) schedules_->land();
    stage_ = ++round_ < rounds() ? stage::opening : stage::closing;
  }

  schedule_runner<Link>* schedules_;
  signature_messages<Link> messages_;

  consistency_check* check_ = nullptr;
  signature own_;  ///< What this rank came with.
  group ranks_;
  schedules::butterfly net_{1, schedules::butterfly::check_radix};
  int round_ = 0;
  std::uint16_t patterns_ = by_butterfly;
  std::uint32_t most_parts_ = 0;  ///< That any rank sends or receives, and that are not empty.
  bool takes_shortcut_ = false;
  bool has_data_ = false;  ///< Whether the schedule's rounds still go along.
  bool has_offer_ = false;
  stage stage_ = stage::done;
  plan offered_;
};

}  // namespace rondo::detail
