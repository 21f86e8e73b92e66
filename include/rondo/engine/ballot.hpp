#pragma once

// Agreement by messages. Ranks that disagree might pick different algorithms and never meet, so
// every collective opens with the same thing: ballots cross a hypercube, one dimension a round.
//
// A schedule with the same partners *rides*: each of its rounds runs within the vote's. Short
// transfers are enclosed with the ballot, and long ones follow it. Either reaches its place only if
// both partners have seen no dissent, so no message is ever left over. Such a schedule keeps to its
// scratch until the last ballot is in.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "rondo/algorithm/hypercube.hpp"
#include "rondo/core/task.hpp"
#include "rondo/engine/schedule_runner.hpp"

namespace rondo::detail {

template <host_link Link>
class ballot_box {
 public:
  ballot_box(Link& link, schedule_runner<Link>& schedules) : link_{&link}, schedules_{&schedules} {}

  /// Returns whether `work` rides, if there is any. If so, and the vote carries, the schedule
  /// runner has what is left of it.
  bool begin(const vote& own, const group& ranks, const task* work, const any_schedule* plan) {
    tally_ = own;
    ranks_ = ranks;
    cube_ = schedules::hypercube{ranks.size, ranks.rank};
    round_ = 0;
    stage_ = stage::idle;
    ridden_ = 0;
    if (!work || !plan->rides) return false;
    schedules_->begin(*work, *plan, ranks);
    if (schedules_->segments() != 1) return false;
    ridden_ = cube_.shared_rounds(plan->plan(ranks.size).rounds);
    return true;
  }

  outcome advance() {
    for (outcome result = outcome::waiting; round_ < cube_.rounds(); result = outcome::moved) {
      if (stage_ == stage::idle) {
        cast();
      } else if (!link_->test(schedules_->round())) {
        return result;
      } else if (stage_ == stage::ballots) {
        count();
      } else {
        end_round();
      }
    }
    return outcome::finished;
  }

  const vote& tally() const { return tally_; }

  void forsake() noexcept { papers_.forsake(); }

 private:
  enum class stage : std::uint8_t { idle, ballots, followers };

  /// Beyond this, copying costs more than the wait for a ballot does.
  static constexpr index most_enclosed = index{64} * 1024;
  static constexpr index paper_bytes = cache_line + most_enclosed;

  std::byte* paper(direction way) const {
    return papers_.data() + (way == direction::send ? 0 : paper_bytes);
  }

  bool is_ridden() const { return round_ < ridden_ && tally_.hash != vote::dissent; }
  /// The last round only tells the guests, so their own votes are not counted twice.
  bool is_last() const { return round_ == cube_.rounds() - 1; }

  void cast() {
    load_ = is_ridden() ? schedules_->load() : std::span<const transfer>{};
    const int partner = cube_.partner_in(round_);
    if (partner < 0) return end_round();

    papers_.reserve(2 * paper_bytes);
    std::memcpy(paper(direction::send), &tally_, sizeof tally_);
    followers_.clear();
    const int peer = ranks_.member(partner);
    const std::array<transfer, 2> both{{
        {direction::recv, paper(direction::recv), paper_bytes, peer, collective_tag, true},
        {direction::send, paper(direction::send), move_enclosed(direction::send), peer,
         collective_tag},
    }};
    const std::span all{both};
    link_->start(schedules_->round(), is_last() ? all.subspan(cube_.is_guest ? 0 : 1, 1) : all);
    stage_ = stage::ballots;
  }

  void count() {
    if (!is_last() || cube_.is_guest) {
      vote theirs;
      std::memcpy(static_cast<void*>(&theirs), paper(direction::recv), sizeof theirs);
      is_last() ? void(tally_ = theirs) : tally_.count(theirs);
    }
    if (!is_ridden()) return end_round();
    move_enclosed(direction::recv);
    if (followers_.empty()) return end_round();
    link_->start(schedules_->round(), followers_);
    stage_ = stage::followers;
  }

  /// Copies the load that goes one way to or from its paper, or else lists it to follow. Returns
  /// the length of the paper.
  index move_enclosed(direction way) {
    index bytes = 0;
    for (const transfer& item : load_) bytes += item.way == way ? item.bytes : 0;
    index length = size_of<vote>;
    for (const transfer& item : load_) {
      if (item.way != way) continue;
      if (bytes > most_enclosed) {
        followers_.push_back(item);
        continue;
      }
      std::byte* enclosed = paper(way) + length;
      way == direction::send ? copy_bytes(enclosed, item.data, item.bytes)
                             : copy_bytes(item.data, enclosed, item.bytes);
      length += item.bytes;
    }
    return length;
  }

  void end_round() {
    if (is_ridden()) schedules_->land();
    ++round_;
    stage_ = stage::idle;
  }

  Link* link_;
  schedule_runner<Link>* schedules_;
  arena<host_space> papers_;
  std::span<const transfer> load_;  ///< The rider's transfers in this round.
  std::vector<transfer> followers_;

  vote tally_;
  group ranks_;
  schedules::hypercube cube_{1};
  int round_ = 0;
  int ridden_ = 0;  ///< How many rounds the rider shares.
  stage stage_ = stage::idle;
};

}  // namespace rondo::detail
