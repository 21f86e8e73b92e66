#pragma once

// Plans a collective, and takes it through its phases: the check, and then either the data or the
// inquiry into a mismatch. Device data is left to the stream.

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "rondo/runtime/check/mismatch_inquiry.hpp"
#include "rondo/runtime/coll/barrier_plan.hpp"
#include "rondo/runtime/coll/hierarchy/hierarchy.hpp"
#include "rondo/runtime/coll/validate.hpp"
#include "rondo/runtime/comm_info.hpp"
#include "rondo/runtime/comm_link.hpp"
#include "rondo/runtime/object_pool.hpp"

namespace rondo::detail {

/// The runners that use messages, with their scratch. A call leases them from its context.
template <host_link Link>
struct coll_workspace {
  explicit coll_workspace(comm_link<Link>& link) : schedules{link} {}

  schedule_runner<comm_link<Link>> schedules;
  signature_exchange<comm_link<Link>> signatures{schedules};
  hierarchy<comm_link<Link>> two_levels{signatures, schedules};
  mismatch_inquiry<comm_link<Link>> inquiry{schedules};
  plan barrier;
  std::byte token{};
};

/// A rank's place in a node's shared memory. It is empty for messages alone.
struct shm_place {
  shm_segment* segment = nullptr;
  std::unique_ptr<shm_team> team{};
};

template <host_link Link>
class collective_runner {
 public:
  collective_runner(const comm_info& info, comm_link<Link>& link,
                    object_pool<coll_workspace<Link>>& workspaces, shm_place memory)
      : info_{&info},
        link_{&link},
        workspaces_{&workspaces},
        check_{info.settings.agreement},
        routes_{memory.team ? selector{info.size, info.ranks, offloading_link<Link>}
                            : selector{info.size, offloading_link<Link>}} {
    if (memory.team) node_.emplace(*memory.segment, std::move(memory.team), check_);
  }

  /// Null without shared memory.
  shm_runner* node() { return node_ ? &*node_ : nullptr; }
  selector& routes() { return routes_; }
  const consistency_check& check() const { return check_; }
  bool is_on_one_node() const { return routes_.where() == placement::one_node; }

  /// Validates a call, signs it, and selects its route. `lendable` says whether the transport may
  /// be given the user's memory.
  [[gnu::noinline]] void plan_call(collective& call, bool lendable) const {
    const std::optional<route> named = call.args.algorithm.empty() ? std::nullopt : resolve(call);
    validator{call, info_->rank, info_->size}.run(lendable);
    check_.sign(call);
    call.chosen = {path::schedule};
    // Where counts are private, only the check tells the ranks the size.
    const index longest = has_private_counts(call.work.kind) ? 0 : call.work.longest;
    if (call.has_host_data()) {
      const route wanted = named ? *named : pick(call, longest);
      call.chosen = routes_.feasible(call.work, wanted, wanted.is_native() && has_native(call));
    }
    call.taken = call.chosen;
    const bool stays = is_on_one_node() && call.chosen.way != path::schedule;
    call.on_node = stays ? node_->plan_for(call.work, call.chosen.way) : shm_plan{};
  }

  /// `call` must outlive the run.
  void begin(collective& call, bool insists_on_check) {
    call_ = &call;
    check_.begin(call, insists_on_check);
    phase_ = phase::checking;
    if (!is_on_one_node() || !(call.args.on_host || check_.is_due())) return begin_by_messages();
    piggybacked_ = call.chosen.way != path::schedule;
    active_ = runner::node;
    node_->begin(piggybacked_ ? call.work : no_data, call.on_node);
  }

  outcome advance(int spins) {
    const outcome result = active_ == runner::node ? node_->advance(spins) : advance_by_messages();
    if (result != outcome::finished || phase_ == phase::inquiring) return result;
    const bool is_over = active_ == runner::node && piggybacked_ && check_.lets_data_through() &&
                         !node_->has_declined();
    if (!is_over && phase_ == phase::checking && !after_check()) return outcome::moved;
    if (call_->args.first_value && call_->args.on_host && info_->rank == 0)
      host_memory::fill(call_->work.output.data, call_->args.first_value);
    return outcome::finished;
  }

  /// Whether `begin` has sent the call's first messages.
  bool has_sent() const { return active_ == runner::signatures; }

  /// Whether the collective that has just finished did so with an error, which `error` then gives.
  bool is_refused() const { return phase_ == phase::inquiring; }
  [[gnu::cold, gnu::noinline]] std::exception_ptr error(std::uint64_t number) const {
    return workspace_->inquiry.error(number, info_->title());
  }

  [[gnu::cold]] bool blames_earlier_call() const {
    return workspace_->inquiry.blames_earlier_call();
  }

  /// Comes after each collective that has finished.
  void end() noexcept {
    if (workspace_) return_workspace();
  }

  /// Whether the ranks have yet to meet, and only a stall query can tell which are missing.
  bool is_gathering() const { return phase_ == phase::checking && !is_on_one_node(); }

  /// The ranks that this one is waiting for directly.
  [[gnu::cold]] std::vector<int> missing_ranks() const {
    std::vector<int> missing;
    for (int peer = 0; node_ && peer < info_->ranks.local_size(); ++peer) {
      if (!node_->team().has_arrived(peer))
        missing.push_back(info_->ranks.neighbours[to_size(peer)]);
    }
    return missing.empty() && workspace_ ? link_->awaited(workspace_->schedules.round()) : missing;
  }

  [[gnu::cold]] void abandon() noexcept {
    if (offload_) offload_->abandon();
    if (!workspace_ || workspace_->schedules.abandon()) return;
    workspace_->signatures.forsake();
    workspace_->inquiry.forsake();
    workspace_->two_levels.forsake();
  }

 private:
  enum class phase : std::uint8_t { checking, moving, inquiring };
  enum class runner : std::uint8_t {
    none,
    node,
    two_levels,
    signatures,
    schedule,
    offload,
    inquiry
  };

  /// A schedule that is named at run time agrees with the same one given as a type.
  [[gnu::cold]] std::optional<route> resolve(collective& call) const {
    coll_args& args = call.args;
    const std::string_view name = std::exchange(args.algorithm, {});
    if (name == native::name && args.on_host && has_native_form(args.kind)) {
      args.schedule = &native_schedule;
      return native_route;
    }
    try {
      const route found =
          routes_.named(name, args.kind, args.kernels.partial_size, args.ordered, args.on_host);
      args.schedule = found.schedule;
      if (!found.schedule) args.algorithm = found.name();
      return found;
    } catch (const argument_error& refusal) {
      call.fault() = {std::string{cause_of(refusal)}};
      return std::nullopt;
    }
  }

  route pick(const collective& call, index longest) const {
    const plan& work = call.work;
    if (call.args.schedule) return {path::schedule, call.args.schedule};
    if (const auto& few = call.internal.neighbours; !few.empty())
      return routes_.by_messages(work, static_cast<int>(few.size()));
    return routes_.pick(work.kind, longest, work.reduction.partial_size, work.ordered);
  }

  static bool has_native(const collective& call) {
    if constexpr (offloading_link<Link>) {
      return !call.is_internal() &&
             Link::has_native(call.work.kind, call.args.type, call.args.reduction);
    }
    return false;
  }

  /// The transport's group is made in a blocking call, and moves only within calls of its own. So
  /// the check is also to find out whether any rank cannot wait for that.
  void ask_to_offload() {
    if constexpr (offloading_link<Link>)
      check_.insist(call_->may_block && Link::may_make_group() ? 0 : 1);
  }

  [[gnu::cold]] void make_offload() {
    if constexpr (offloading_link<Link>) {
      const topology& ranks = info_->ranks;
      const bool takes_part = !node_ || ranks.is_leader(info_->rank);
      offload_ = std::make_unique<offload_runner>(
          takes_part ? link_->make_group(node_ ? std::span{ranks.leaders} : std::span<const int>{},
                                         info_->id)
                     : nullptr);
    }
  }

  group everyone() const { return {info_->rank, info_->size}; }
  levels both_levels(offload_runner* offload = nullptr) {
    return {&info_->ranks, &routes_, node(), &check_, offload};
  }

  group movers() const {
    const std::span<const int> few = call_->internal.neighbours;
    if (few.empty()) return everyone();
    return {static_cast<int>(std::ranges::lower_bound(few, info_->rank) - few.begin()),
            static_cast<int>(few.size()), few.data()};
  }

  [[gnu::noinline]] void return_workspace() noexcept {
    workspaces_->give_back(std::move(workspace_));
  }

  coll_workspace<Link>& workspace() {
    if (!workspace_) {
      workspace_ = workspaces_->take(*link_);
      workspace_->schedules.use(*link_);
    }
    return *workspace_;
  }

  [[gnu::noinline]] void begin_by_messages() {
    const collective& call = *call_;
    const plan& work = call.work;
    if (call.chosen.is_native()) ask_to_offload();
    if (!check_.is_due()) {
      phase_ = phase::moving;
      active_ = runner::none;
      if (call.args.on_host) move_data(work, call.chosen);
      return;
    }
    const bool is_ready = call.has_host_data() && work.kind != operation::barrier &&
                          !has_private_counts(work.kind) && call.internal.neighbours.empty() &&
                          !call.chosen.is_native();
    if (node_) {
      active_ = runner::two_levels;
      piggybacked_ = is_ready && call.chosen.way == path::hierarchy;
      return workspace().two_levels.begin(both_levels(), piggybacked_ ? work : no_data);
    }
    active_ = runner::signatures;
    piggybacked_ = workspace().signatures.begin(check_, everyone(), is_ready ? &work : nullptr,
                                                call.chosen.schedule);
    if (has_private_counts(work.kind) && call.has_host_data() && call.algorithm().empty())
      workspace_->signatures.offer_parts(work);
    workspace_->signatures.open();
  }

  [[gnu::noinline]] outcome advance_by_messages() {
    switch (active_) {
      case runner::two_levels: return workspace_->two_levels.advance();
      case runner::signatures: return workspace_->signatures.advance();
      case runner::schedule: return workspace_->schedules.advance();
      case runner::offload: return offload_->advance();
      case runner::inquiry: return workspace_->inquiry.advance();
      default: return outcome::finished;
    }
  }

  void move_data(const plan& work, const route& chosen) {
    call_->taken = chosen;
    if (chosen.is_native() && !offload_) make_offload();
    offload_runner* const offload = chosen.is_native() ? offload_.get() : nullptr;
    if (offload) offload->expect(call_->args.type, call_->args.reduction);
    if (offload && !node_) {
      active_ = runner::offload;
      offload->begin(work, info_->rank);
    } else if (offload || chosen.way == path::hierarchy) {
      active_ = runner::two_levels;
      workspace().two_levels.begin(both_levels(offload), work);
    } else {
      active_ = runner::schedule;
      workspace().schedules.begin(work, *chosen.schedule, movers());
    }
  }

  const plan& token_allreduce() {
    const auto ignore = [](std::byte* /*to*/, const std::byte* /*left*/, const std::byte* /*right*/,
                           index /*count*/, const void* /*state*/) {};
    return workspace().barrier = barrier_plan(&workspace().token, {.combine = ignore}, false);
  }

  /// Starts whatever follows the check, and returns true if nothing does.
  [[gnu::noinline]] bool after_check() {
    check_.end();
    if (!check_.carried().agrees()) {
      phase_ = phase::inquiring;
      active_ = runner::inquiry;
      workspace().inquiry.begin(*call_, everyone(), check_.carried().hash != signature::mismatch);
      return false;
    }
    phase_ = phase::moving;
    if (!check_.lets_data_through()) return call_->args.foreign->is_declined = true;
    if (piggybacked_ && active_ == runner::signatures) {
      active_ = runner::schedule;
      return workspace_->schedules.advance() == outcome::finished;
    }
    if (active_ == runner::signatures && workspace_->signatures.has_delivered_parts()) return true;
    plan& work = call_->work;
    route chosen = call_->chosen;
    if (active_ == runner::node && node_->has_declined()) {
      chosen = routes_.by_messages(work, info_->size);
    } else if (piggybacked_ || (work.kind == operation::barrier && !chosen.schedule)) {
      return true;
    }
    if (has_private_counts(work.kind)) work.longest = check_.carried().longest;
    if (has_private_counts(work.kind) && call_->args.on_host && call_->algorithm().empty()) {
      chosen =
          is_on_one_node() ? routes_.by_messages(work, info_->size) : pick(*call_, work.longest);
      if (active_ == runner::signatures && workspace_->signatures.has_few_parts())
        chosen = selector::for_few_parts(work.kind, chosen);
    }
    if (chosen.is_native() && check_.carried().longest > 0) chosen = routes_.without_native(work);
    if (!call_->args.on_host) {
      call_->on_stream.most_needed = check_.carried().longest;
      return true;
    }
    move_data(work.kind == operation::barrier ? token_allreduce() : work, chosen);
    return false;
  }

  const comm_info* info_;
  comm_link<Link>* link_;
  object_pool<coll_workspace<Link>>* workspaces_;
  consistency_check check_;
  selector routes_;
  std::optional<shm_runner> node_;
  std::unique_ptr<coll_workspace<Link>> workspace_;
  std::unique_ptr<offload_runner> offload_;  ///< Null until a call is handed to the transport.

  collective* call_ = nullptr;
  phase phase_ = phase::checking;
  runner active_ = runner::none;
  bool piggybacked_ = false;  ///< Whether the data travels with the check.
};

}  // namespace rondo::detail
