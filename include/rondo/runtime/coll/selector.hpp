#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rondo/runtime/coll/shm_layout.hpp"
#include "rondo/runtime/coll/tuning.hpp"
#include "rondo/schedule/catalogue.hpp"
#include "rondo/transport/shm/topology.hpp"

namespace rondo::detail {

/// The route itself, or else the nearest on which all ranks get the same bits. Where a reduction's
/// bits may vary from rank to rank, only one of them may work out each element.
inline route with_same_bits(const plan& work, route chosen) {
  if (work.kind != operation::allreduce || !work.reduction.may_vary) return chosen;
  if (chosen.way == path::node_whole) return {path::node_sliced};
  if (!chosen.schedule || chosen.schedule->combines_once) return chosen;
  return {path::schedule, &erased_schedule<quartering_quadrupling, operation::allreduce>};
}

/// Picks every route of one communicator's calls, at every level: by its tuning table, and then by
/// rondo's. It uses only what all ranks have agreed on.
class selector {
 public:
  /// For messages alone. `offloads` says whether the transport has collectives of its own.
  explicit selector(int size, bool offloads = false) : size_{size}, offloads_{offloads} {}
  /// For shared memory on each node.
  selector(int size, const topology& ranks, bool offloads = false)
      : size_{size},
        where_{ranks.nodes() == 1 ? placement::one_node : placement::nodes},
        offloads_{offloads && ranks.nodes() > 1},
        ranks_{&ranks} {}

  placement where() const { return where_; }
  /// The table outlives this object.
  void use(const tuning& table) { table_ = &table; }

  /// `longest` elements of `unit` bytes are the data or its largest part.
  route pick(operation kind, index longest, index unit, bool ordered,
             bool may_be_native = true) const {
    if (kind == operation::barrier) {
      if (where_ == placement::network) return {path::schedule};
      return {where_ == placement::one_node ? path::node_whole : path::hierarchy};
    }
    return pick(level::whole, kind, longest * unit, size_, placement_for(kind, unit, ordered),
                ordered, may_be_native && can_offload(kind, unit, ordered));
  }

  /// Whether the step between the nodes may be the transport's, for some types and reductions.
  bool can_offload(operation kind, index unit, bool ordered) const {
    return offloads_ && may_offload(kind) && !ordered && placement_for(kind, unit, false) == where_;
  }

  /// The route itself, or another if the call's reduction rules that out. `has_native` says whether
  /// the transport has a collective for its type and reduction.
  route feasible(const plan& work, route chosen, bool has_native) const {
    if (chosen.is_native()) {
      const bool offloads = has_native && !work.reduction.widens() &&
                            can_offload(work.kind, work.reduction.partial_size, work.ordered);
      return offloads ? chosen : without_native(work);
    }
    if (chosen.way == path::hierarchy && is_scan(work.kind) && work.reduction.widens())
      return by_messages(work, size_);
    return with_same_bits(work, chosen);
  }

  route without_native(const plan& work) const {
    return with_same_bits(
        work, pick(work.kind, work.longest, work.reduction.partial_size, work.ordered, false));
  }

  /// Where ranks have only a few parts each, those are better sent straight than padded and passed
  /// on.
  static route for_few_parts(operation kind, route chosen) {
    if (chosen.name() == recursive_quadrupling::name)
      chosen.schedule = &schedule_for_parts<direct>(kind);
    return chosen;
  }

  route by_messages(const plan& work, int ranks) const {
    return pick(level::whole, work, ranks, placement::network);
  }
  route within_node(const plan& work) const {
    const route found = pick(level::within_node, work, ranks_->local_size(), placement::one_node);
    return found.way == path::schedule ? route{path::node_whole} : found;
  }
  /// A node's `senders` share its network card, so it is all their data that counts.
  route between_nodes(plan work, int senders = 1) const {
    work.longest *= senders;
    return pick(level::between_nodes, work, ranks_->nodes(), placement::network);
  }

  /// The routes that a call may name.
  [[gnu::cold]] std::vector<route> routes_for(operation kind, index unit, bool ordered,
                                              bool on_host) const {
    std::vector<route> found;
    const bool shares = on_host && kind != operation::barrier;
    for (const rule& each :
         catalogue(kind, shares ? placement_for(kind, unit, ordered) : placement::network)) {
      if (!ordered || !each.chosen.schedule || each.chosen.schedule->ordered)
        found.push_back(each.chosen);
    }
    if (on_host ? can_offload(kind, unit, ordered) : !ordered && has_native_form(kind))
      found.push_back(native_route);
    return found;
  }

  /// Throws `argument_error` if the call has no route of that name.
  [[gnu::cold]] route named(std::string_view name, operation kind, index unit, bool ordered,
                            bool on_host) const {
    std::string known{automatic::name};
    for (const route& each : routes_for(kind, unit, ordered, on_host)) {
      if (each.name() == name) return each;
      known += text("; ", each.name());
    }
    refuse("this call cannot take the algorithm ", in_quotes(name), ", but only: ", known);
  }

 private:
  /// Staging must hold an element for each rank and one to spare.
  placement placement_for(operation kind, index unit, bool ordered) const {
    const bool shares = where_ != placement::network && (!ordered || ranks_->consecutive) &&
                        lanes_fit(ranks_->widest + 1, unit, shm_staging::capacity) &&
                        (where_ == placement::one_node || has_two_levels(kind, unit));
    return shares ? where_ : placement::network;
  }

  /// They cannot fall back on messages in mid-call, so they must be able to do without staging. An
  /// all-to-all gives every node the room of the widest.
  bool has_two_levels(operation kind, index unit) const {
    const operation_traits& traits = traits_of(kind);
    if (is_scan(kind) && !ranks_->consecutive) return false;
    if (traits.even == operation::alltoall &&
        ranks_->nodes() * index{ranks_->widest} > 2 * index{size_})
      return false;
    return fits_slot(traits.input == holds::all_parts ? ranks_->widest : 1, unit);
  }

  route pick(level which, const plan& work, int ranks, placement where) const {
    return with_same_bits(work, pick(which, work.kind, work.longest * work.reduction.partial_size,
                                     ranks, where, work.ordered, false));
  }

  /// A tuned rule without a route, or one that this call cannot take, leaves it to rondo's table.
  [[gnu::noinline]] route pick(level which, operation kind, index bytes, int ranks, placement where,
                               bool ordered, bool may_be_native) const {
    for (const rule& each : table_ ? std::span{table_->rules_of(which)} : std::span<const rule>{}) {
      if (each.kind != ruled_as(kind) || bytes > each.bytes) continue;
      const bool is_automatic = each.chosen.is_native()
                                    ? !may_be_native
                                    : each.chosen.way == path::schedule && !each.chosen.schedule;
      if (!is_automatic && first_fit({&each, 1}, kind, bytes, ranks, where, ordered))
        return each.chosen;
      break;
    }
    return first_fit(usual_rules(kind), kind, bytes, ranks, where, ordered)->chosen;
  }

  int size_;
  placement where_ = placement::network;
  bool offloads_;
  const topology* ranks_ = nullptr;
  const tuning* table_ = nullptr;
};

}  // namespace rondo::detail
