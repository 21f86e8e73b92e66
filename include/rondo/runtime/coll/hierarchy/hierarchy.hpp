#pragma once

// Runs a `composition`. The levels overlap: while one chunk crosses between the nodes, each node
// shares the last and collects the next. So a node's steps come in the order
//
//     collect 0, collect 1, share 0, collect 2, share 1, ...
//
// The signatures take the same three steps, through the leaders. A call of one chunk with one
// delegate goes with them. For any other they are a chunk of their own, ahead of the data, which
// does not cross until they are back.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "rondo/runtime/check/signature_exchange.hpp"
#include "rondo/runtime/coll/hierarchy/alltoall.hpp"
#include "rondo/runtime/coll/hierarchy/parts.hpp"
#include "rondo/runtime/coll/hierarchy/reduce_scatter.hpp"
#include "rondo/runtime/coll/hierarchy/scan.hpp"
#include "rondo/runtime/coll/hierarchy/whole_data.hpp"
#include "rondo/runtime/coll/offload_runner.hpp"
#include "rondo/runtime/coll/schedule_runner.hpp"
#include "rondo/runtime/coll/selector.hpp"
#include "rondo/runtime/coll/shm_runner.hpp"

namespace rondo::detail {

/// The parts of a communicator that its two levels use.
struct levels {
  const topology* ranks;
  const selector* routes;
  shm_runner* node;
  consistency_check* check;
  offload_runner* offload = nullptr;  ///< If given, it takes the place of a schedule.
};

template <data_link Link>
class hierarchy {
 public:
  hierarchy(signature_exchange<Link>& signatures, schedule_runner<Link>& between)
      : signatures_{&signatures}, between_{&between} {}

  /// It begins with the check if that is due. `work` must outlive the run.
  void begin(const levels& parts, const plan& work) {
    on_ = parts;
    state_.begin(*parts.ranks, work);
    steps_ = work.longest > 0 ? &composition_for(work, !parts.offload) : nullptr;
    const division cut = steps_ ? steps_->divide(!parts.offload) : division{0};
    checks_ = parts.check->is_due();
    const bool piggybacks =
        checks_ && cut.chunks == 1 && cut.has_one_delegate &&
        (cut.relayed_bytes <= most_relayed_bytes || parts.ranks->is_leader(work.root));
    first_with_data_ = checks_ && !piggybacks ? 1 : 0;
    chunks_ = first_with_data_ + cut.chunks;
    collected_ = crossed_ = shared_ = 0;
    is_on_node_ = false;
    crossing_ = crossing::none;
    if (!steps_) return;
    senders_ = cut.senders;
    state_.choose_delegates(piggybacks || parts.offload);
    is_delegate_ = cut.has_one_delegate ? state_.is_delegate() : steps_->join_delegates();
  }

  outcome advance() {
    bool moved = advance_between_nodes();
    moved = advance_on_node() || moved;
    if (shared_ == chunks_) return outcome::finished;
    return moved ? outcome::moved : outcome::waiting;
  }

  void forsake() noexcept { state_.forsake(); }

 private:
  enum class crossing : std::uint8_t { none, signatures, schedule, offload };

  /// A relay is two more copies, which are not to cost more than a separate check would.
  static constexpr index most_relayed_bytes = 16 * kib;

  composition& composition_for(const plan& work, bool may_spread) {
    const operation_traits& traits = traits_of(work.kind);
    if (is_scan(work.kind)) return scans_;
    if (traits.input == holds::data) return whole_data_;
    if (traits.even == operation::alltoall) return alltoalls_;
    if (may_spread && reduce_scatters_.suits()) return reduce_scatters_;
    return parts_;
  }

  bool has_signatures(index chunk) const { return checks_ && chunk == 0; }
  bool has_data(index chunk) const { return steps_ && chunk >= first_with_data_; }
  bool crosses(index chunk) const {
    return has_signatures(chunk) ? on_.ranks->local_rank == 0 : is_delegate_;
  }

  bool advance_on_node() {
    bool moved = false;
    while (shared_ < chunks_) {
      const bool collects = collected_ < std::min(shared_ + 2, chunks_);
      if (!is_on_node_) {
        if (!collects && crossed_ == shared_) break;
        is_on_node_ = collects ? begin_collecting(collected_) : begin_sharing(shared_);
        moved = true;
      }
      if (is_on_node_) {
        if (const outcome result = on_.node->advance(); result != outcome::finished)
          return moved || result == outcome::moved;
      }
      is_on_node_ = false;
      collects ? end_collecting(collected_++) : end_sharing(shared_++);
      // A chunk should leave before the next step's copies.
      advance_between_nodes();
      moved = true;
    }
    return moved;
  }

  // These two return false for a step that the node can skip.

  bool begin_collecting(index chunk) {
    return begin_on_node(has_data(chunk) ? steps_->collect(chunk - first_with_data_) : std::nullopt,
                         has_signatures(chunk) ? shm_role::collects : shm_role::only_data);
  }

  bool begin_sharing(index chunk) {
    const bool checks = has_signatures(chunk);
    if (checks && !crosses(chunk)) on_.check->delegate();
    if (checks && crosses(chunk) && !on_.check->lets_data_through()) drop_data();
    return begin_on_node(has_data(chunk) ? steps_->share(chunk - first_with_data_) : std::nullopt,
                         checks ? shm_role::shares : shm_role::only_data);
  }

  bool begin_on_node(const std::optional<plan>& step, shm_role role) {
    if (!step && role == shm_role::only_data) return false;
    on_node_ = step.value_or(no_data);
    lanes_ =
        step ? on_.node->plan_for(on_node_, on_.routes->within_node(on_node_).way) : shm_plan{};
    on_.node->begin(on_node_, lanes_, role);
    return true;
  }

  void end_collecting(index chunk) {
    if (has_signatures(chunk) && !on_.check->may_match()) drop_data();
  }

  void end_sharing(index chunk) {
    if (has_signatures(chunk) && !on_.check->lets_data_through()) drop_data();
    if (has_data(chunk)) steps_->deliver(chunk - first_with_data_);
  }

  /// Only the signatures go on.
  void drop_data() {
    steps_ = nullptr;
    chunks_ = 1;
  }

  bool advance_between_nodes() {
    const bool begins = crossing_ == crossing::none;
    const bool awaits_check = crossed_ > 0 && has_signatures(shared_);
    if (begins && (crossed_ >= std::min(collected_, chunks_) || awaits_check)) return false;
    if (begins && crosses(crossed_)) begin_crossing(crossed_);
    const outcome result = step_between_nodes();
    if (result != outcome::finished) return begins || result == outcome::moved;
    crossing_ = crossing::none;
    ++crossed_;
    return true;
  }

  void begin_crossing(index chunk) {
    if (has_data(chunk)) across_ = steps_->cross(chunk - first_with_data_);
    if (has_signatures(chunk)) {
      crossing_ = crossing::signatures;
      const group leaders{on_.ranks->node, on_.ranks->nodes(), on_.ranks->leaders.data()};
      is_piggybacked_ = has_data(chunk)
                            ? signatures_->begin(*on_.check, leaders, &across_, &schedule_across())
                            : signatures_->begin(*on_.check, leaders, nullptr, nullptr);
    } else if (on_.offload) {
      crossing_ = crossing::offload;
      on_.offload->begin(across_, on_.ranks->node);
    } else {
      crossing_ = crossing::schedule;
      between_->begin(across_, schedule_across(), state_.peers());
    }
  }

  outcome step_between_nodes() {
    if (crossing_ == crossing::none) return outcome::finished;
    if (crossing_ == crossing::offload) return on_.offload->advance();
    if (crossing_ == crossing::schedule) return between_->advance();
    const outcome result = signatures_->advance();
    if (result != outcome::finished || !has_data(0) || !on_.check->lets_data_through())
      return result;
    if (!is_piggybacked_) between_->begin(across_, schedule_across(), state_.peers());
    crossing_ = crossing::schedule;
    return between_->advance() == outcome::finished ? outcome::finished : outcome::moved;
  }

  const any_schedule& schedule_across() const {
    // Each of several delegates has a few long parts, and its peers are in other groups.
    if (across_.kind == operation::alltoallv) return erased_schedule<direct, operation::alltoallv>;
    return *on_.routes->between_nodes(across_, senders_).schedule;
  }

  signature_exchange<Link>* signatures_;
  schedule_runner<Link>* between_;
  level_state state_;
  whole_data_composition whole_data_{state_};
  scan_composition scans_{state_};
  parts_composition parts_{state_};
  reduce_scatter_composition reduce_scatters_{state_};
  alltoall_composition alltoalls_{state_};

  levels on_{};
  composition* steps_ = nullptr;  ///< Null if only the signatures travel.
  bool checks_ = false;
  bool is_delegate_ = false;
  int senders_ = 1;
  index first_with_data_ = 0;
  index chunks_ = 0;
  index collected_ = 0;  ///< These three count the chunks that have passed each step.
  index crossed_ = 0;
  index shared_ = 0;

  bool is_on_node_ = false;  ///< Whether a step is under way there.
  plan on_node_;
  shm_plan lanes_;
  crossing crossing_ = crossing::none;
  bool is_piggybacked_ = false;  ///< Whether the schedule has begun with the signatures.
  plan across_;
};

}  // namespace rondo::detail
