#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "rondo/api/agree.hpp"
#include "rondo/api/allgather.hpp"
#include "rondo/halo/box.hpp"
#include "rondo/halo/decomposition.hpp"

namespace rondo {

/// How a `grid` wraps and is cut. Ranks agree on the result, or all throw `mismatch_error`.
template <std::size_t Dimensions>
struct grid_options {
  /// Whether each axis wraps around.
  std::array<bool, Dimensions> periodic{};
  /// The ranks along each axis. Zero lets rondo choose.
  std::array<int, Dimensions> processes{};
  /// Whether the ranks of each node get boxes that form a compact block, so that fewer cells cross
  /// between nodes. The boxes are the same, but ranks are then not in row-major order.
  bool compact_nodes = false;
};

/// A Cartesian grid of cells, and the box of them that each rank owns. A box may be empty. Indices
/// are global. Making one is collective: ranks give the same arguments, but for their own box, or
/// all throw `mismatch_error`. It is cheap to copy, and does not keep its communicator.
template <std::size_t Dimensions>
  requires(Dimensions >= 1 && Dimensions <= 4)
class grid {
 public:
  /// Cuts the grid into blocks that differ by at most one cell along each axis.
  template <communicator Comm>
  grid(const Comm& comm, const detail::per_axis<Dimensions>& extents,
       const grid_options<Dimensions>& settings = {}, const label& where = {})
      : grid{extents.values, settings.periodic, comm.rank(), comm.size()} {
    std::string complaint = check_extents();
    if (complaint.empty()) {
      processes_ = detail::process_grid_search{extents_, periodic_, settings.processes}.best_for(
          comm.size());
    }
    if (complaint.empty() && processes_[0] == 0) {
      complaint = detail::text(comm.size(), " ranks cannot be arranged as ",
                               list(settings.processes), ", where 0 is any number");
    }
    rondo::agree(comm,
                 detail::text(words(), " on processes ", list(processes_),
                              settings.compact_nodes ? " with compact nodes" : ""),
                 complaint, where);
    using blocks = detail::block_decomposition<Dimensions>;
    keep(settings.compact_nodes
             ? blocks{extents_, periodic_, processes_, engine_of(host_side{comm, where}).ranks()}
             : blocks{extents_, processes_});
  }

  /// Takes the decomposition that an application already has. Unless the ranks' boxes cover the
  /// grid exactly once, all throw `argument_error`. Every rank keeps all the boxes.
  template <communicator Comm>
  static grid adopt(const Comm& comm, const detail::per_axis<Dimensions>& extents,
                    const detail::any_box<Dimensions>& cells,
                    const std::array<bool, Dimensions>& periodic = {}, const label& where = {}) {
    const box<Dimensions>& own = cells;
    grid made{extents.values, periodic, comm.rank(), comm.size()};
    std::string complaint = made.check_extents();
    const bool is_inside = (own & made.whole()) == own &&
                           std::ranges::equal(own.lower, own.upper, std::ranges::less_equal{});
    if (complaint.empty() && !is_inside && !detail::is_void(own)) {
      complaint = detail::text("its box, ", detail::to_text(own), ", reaches outside the grid");
    }
    rondo::agree(comm, made.words(), complaint, where);
    std::vector<box<Dimensions>> boxes(detail::to_size(comm.size()),
                                       is_inside ? own : box<Dimensions>{});
    rondo::allgather(host_side{comm, where}, in_place, boxes, where);
    detail::listed_decomposition listed{boxes};  // nvcc 13.0 mistakes a temporary's type here.
    made.keep(std::move(listed));
    rondo::agree(comm, made.words(), made.check_cover(boxes), where);
    return made;
  }

  /// The number of cells along each axis.
  const cell<Dimensions>& extents() const noexcept { return extents_; }
  /// All the cells.
  box<Dimensions> whole() const noexcept { return {{}, extents_}; }
  /// Whether that axis wraps round.
  bool is_periodic(std::size_t axis) const noexcept { return periodic_[axis]; }
  /// The ranks along each axis; zeros if the grid was adopted.
  const std::array<int, Dimensions>& processes() const noexcept { return processes_; }

  /// This rank's number in the communicator that the grid was made on.
  int rank() const noexcept { return rank_; }
  /// The number of ranks.
  int ranks() const noexcept { return ranks_; }
  /// This rank's cells, in the grid's indices.
  const box<Dimensions>& own() const noexcept { return own_; }

  /// Throws `std::out_of_range` if there is no such rank.
  box<Dimensions> box_of(int rank) const {
    if (rank < 0 || rank >= ranks_)
      throw std::out_of_range{detail::text("rondo: the grid has no rank ", rank)};
    return std::visit([&](const auto& each) { return each.box_of(rank); }, *boxes_);
  }

  /// The rank that owns a cell, going round periodic axes; `no_rank` outside the grid.
  int owner_of(const detail::per_axis<Dimensions>& global) const {
    box<Dimensions> one{wrap(global), {}};
    if (!whole().contains(one.lower)) return no_rank;
    std::ranges::transform(one.lower, one.upper.begin(), [](std::int64_t at) { return at + 1; });
    int owner = no_rank;
    for_each_owner(one, [&](int rank) { owner = rank; });
    return owner;
  }

  /// The ranks that own any cell of a box, in rising order. It does not go round periodic axes.
  std::vector<int> owners_of(const box<Dimensions>& cells) const {
    std::vector<int> owners;
    for_each_owner(cells, [&](int rank) { owners.push_back(rank); });
    std::ranges::sort(owners);
    return owners;
  }

  /// Brings an index on each periodic axis back into the grid.
  cell<Dimensions> wrap(const detail::per_axis<Dimensions>& global) const noexcept {
    cell<Dimensions> inside = global.values;
    for (std::size_t axis = 0; axis < Dimensions; ++axis) {
      if (periodic_[axis])
        inside[axis] = (inside[axis] % extents_[axis] + extents_[axis]) % extents_[axis];
    }
    return inside;
  }

  /// Words that differ unless two grids are the same and are dealt out alike.
  friend std::string description_of(const grid& self) {
    return detail::text(self.words(), " (decomposition ", self.checksum_, ")");
  }

 private:
  using decomposition = std::variant<detail::block_decomposition<Dimensions>,
                                     detail::listed_decomposition<Dimensions>>;

  grid(const cell<Dimensions>& extents, const std::array<bool, Dimensions>& periodic, int rank,
       int ranks)
      : extents_{extents}, periodic_{periodic}, rank_{rank}, ranks_{ranks} {}

  template <std::invocable<int> Visit>
  void for_each_owner(const box<Dimensions>& cells, const Visit& visit) const {
    const box<Dimensions> inside = cells & whole();
    if (detail::is_void(inside)) return;
    std::visit([&](const auto& each) { each.for_each_owner(inside, visit); }, *boxes_);
  }

  template <std::integral Number>
  static std::string list(const std::array<Number, Dimensions>& numbers) {
    return detail::to_text(detail::per_axis<Dimensions>{numbers}.values);
  }

  std::string words() const {
    const bool wraps = std::ranges::count(periodic_, true) > 0;
    return detail::text("grid of ", list(extents_),
                        wraps ? detail::text(", periodic ", list(periodic_)) : "");
  }

  std::string check_extents() const {
    std::int64_t cells = 1;
    for (const std::int64_t extent : extents_) {
      if (extent < 1) return "every extent must be at least 1";
      if (__builtin_mul_overflow(cells, extent, &cells) || cells > detail::max_bytes)
        return "it has more than 2^56 cells";
    }
    return {};
  }

  std::string check_cover(const std::vector<box<Dimensions>>& boxes) const {
    for (const int other : owners_of(own())) {
      if (other == rank_) continue;
      return detail::text("its box and rank ", other, "'s both hold ",
                          detail::to_text(own() & box_of(other)));
    }
    const auto gap = detail::find_gap(whole(), boxes);
    return gap ? detail::text("cell ", list(*gap), " is in no rank's box") : "";
  }

  void keep(decomposition boxes) {
    boxes_ = std::make_shared<const decomposition>(std::move(boxes));
    checksum_ = std::visit([](const auto& each) { return each.checksum(); }, *boxes_);
    own_ = box_of(rank_);
  }

  cell<Dimensions> extents_;
  std::array<bool, Dimensions> periodic_;
  std::array<int, Dimensions> processes_{};
  int rank_;
  int ranks_;
  std::shared_ptr<const decomposition> boxes_;
  box<Dimensions> own_;
  std::uint64_t checksum_ = 0;
};

namespace detail {

/// The complaint, if a grid was made on other ranks than these.
template <communicator Comm, std::size_t Dimensions>
std::string check_ranks(const Comm& comm, const grid<Dimensions>& cells) {
  if (cells.rank() == comm.rank() && cells.ranks() == comm.size()) return {};
  return text("the grid was made on another communicator, as rank ", cells.rank(), " of ",
              cells.ranks());
}

}  // namespace detail
}  // namespace rondo
