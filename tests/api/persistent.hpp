#pragma once

// Makes every persistent collective, by every algorithm, and runs it several times with new data.
// Each byte of each buffer is compared with a sequential reference.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "support/algorithms.hpp"
#include "support/field.hpp"

namespace test {

template <rondo::memory_space Space>
class restarts {
 public:
  /// An even part has `rows` rows of two elements, and an uneven one up to twice as many.
  restarts(const any_communicator<Space>& comm, index rows, unsigned layout, bool in_place)
      : comm_{comm}, rows_{rows}, layout_{layout}, in_place_{in_place} {}

  void run() {
    wholes();
    gathers();
    scatters();
    alltoalls();
  }

  void alltoalls() {
    const division even = divide([&](int /*rank*/) { return rows_; }, false);
    repeat<operation::alltoall>(
        even.total, even.total, in_place_,
        [&](auto how, auto in, auto out) {
          return in_place_ ? rondo::persistent_alltoall(comm_, rondo::in_place, out, how)
                           : rondo::persistent_alltoall(comm_, in, out, how);
        },
        [&](buffer& out) {
          for (int from = 0; from < size_; ++from)
            out.anticipate(even.first(from), even.count(from), values(from, even.first(rank_)));
        });

    const auto between = [&](int from, int to) { return uneven(from + (in_place_ ? 1 : 2) * to); };
    const auto sent_by = [&](int from) {
      return divide([&](int to) { return between(from, to); }, from % 2 == 0);
    };
    const division sent = sent_by(rank_);
    const division coming = divide([&](int from) { return between(from, rank_); }, sent.placed);
    repeat<operation::alltoallv>(
        sent.total, coming.total, in_place_,
        [&](auto how, auto in, auto out) {
          return in_place_
                     ? rondo::persistent_alltoallv(comm_, rondo::in_place, out, lend(sent), how)
                     : rondo::persistent_alltoallv(comm_, in, lend(sent), out, coming.counts(),
                                                   how);
        },
        [&](buffer& out) {
          for (int from = 0; from < size_; ++from) {
            out.anticipate(coming.first(from), coming.count(from),
                           values(from, sent_by(from).first(rank_)));
          }
        });
  }

 private:
  using buffer = field<int, Space>;

  static constexpr index width = 2;

  /// How a buffer's rows divide among the ranks. If `placed`, they lie in reverse order with gaps.
  struct division {
    std::vector<index> rows;
    std::vector<index> starts;
    index total = 0;
    bool placed = false;

    rondo::counts counts() const {
      return rondo::counts{std::vector<index>(rows), placed ? starts : std::vector<index>{}};
    }
    index first(int rank) const { return starts[to_size(rank)] * width; }
    index count(int rank) const { return rows[to_size(rank)] * width; }
  };

  division divide(const std::function<index(int)>& rows_of, bool placed) const {
    division parts{std::vector<index>(to_size(size_)), std::vector<index>(to_size(size_)), 0,
                   placed};
    for (int i = 0; i < size_; ++i) {
      const int rank = placed ? size_ - 1 - i : i;
      parts.rows[to_size(rank)] = rows_of(rank);
      parts.starts[to_size(rank)] = parts.total;
      parts.total += rows_of(rank) + (placed ? 1 : 0);
    }
    return parts;
  }
  index uneven(int key) const { return (key + 1) % 3 * rows_; }
  division divide(operation kind) const {
    if (!is_uneven(kind)) return divide([&](int /*rank*/) { return rows_; }, false);
    return divide([&](int rank) { return uneven(rank); }, in_place_);
  }

  /// Counts that borrow lists, which are overwritten before the call first runs.
  rondo::counts lend(const division& parts) {
    lent_ = parts;
    return parts.placed ? rondo::counts{lent_.rows, lent_.starts} : rondo::counts{lent_.rows};
  }

  int value(int rank, index i) const { return static_cast<int>(i * 64) + rank * 7 + run_ * 1001; }
  std::function<int(index)> values(int rank, index skip = 0) const {
    return [this, rank, skip](index i) { return value(rank, skip + i); };
  }
  std::function<int(index)> sums(int ranks, index skip = 0) const {
    return [this, ranks, skip](index i) {
      int total = 0;
      for (int rank = 0; rank < ranks; ++rank) total += value(rank, skip + i);
      return total;
    };
  }

  /// With `one_buffer`, the output is the input.
  template <operation Kind>
  void repeat(index in_rows, index out_rows, bool one_buffer, const auto& make,
              const std::function<void(buffer&)>& anticipate) {
    for (const auto& how : choices<Kind>()) {
      if (how.schedule && comm_.where != placement::machine) continue;
      buffer in{rondo::executor{comm_}, {in_rows, 1, width}, layout_};
      buffer apart{rondo::executor{comm_}, {out_rows, 1, width}, layout_};
      buffer& out = one_buffer ? in : apart;
      rondo::persistent call = make(how, in.view(), out.view());
      std::ranges::fill(lent_.rows, -1);
      std::ranges::fill(lent_.starts, -1);
      for (run_ = 0; run_ < 3; ++run_) {
        in.set(0, in_rows * width, values(rank_));
        in.view();
        if (run_ == 1) {
          call.start();
          call.wait();
        } else {
          call.run();
        }
        anticipate(out);
        expect(in.holds_what_is_expected() && out.holds_what_is_expected(),
               text(traits_of(Kind).name, " by ", how.schedule ? how.schedule->name : "default",
                    " of ", rows_, " rows on rank ", rank_, ", run ", run_, ", layout ", layout_,
                    ", in place ", in_place_));
      }
    }
  }

  template <operation Kind>
  void whole(int ranks, const auto& make) {
    repeat<Kind>(
        rows_, rows_, in_place_,
        [&](auto how, auto in, auto out) { return in_place_ ? make(how, in) : make(how, in, out); },
        [&](buffer& out) {
          if (Kind == operation::reduce && rank_ != root_) return;
          out.anticipate(0, rows_ * width,
                         [&](index i) { return ranks > 0 ? sums(ranks)(i) : -5; });
        });
  }

  void wholes() {
    whole<operation::allreduce>(size_, [&](auto how, auto... data) {
      return rondo::persistent_allreduce(comm_, data..., rondo::sum, how);
    });
    whole<operation::reduce>(size_, [&](auto how, auto... data) {
      return rondo::persistent_reduce(comm_, data..., rondo::sum, root_, how);
    });
    whole<operation::inclusive_scan>(rank_ + 1, [&](auto how, auto... data) {
      return rondo::persistent_inclusive_scan(comm_, data..., rondo::sum, how);
    });
    whole<operation::exclusive_scan>(rank_, [&](auto how, auto... data) {
      return rondo::persistent_exclusive_scan(comm_, data..., rondo::sum, -5, how);
    });
    repeat<operation::broadcast>(
        rows_, rows_, true,
        [&](auto how, auto data, auto /*out*/) {
          return rondo::persistent_broadcast(comm_, data, root_, how);
        },
        [&](buffer& out) { out.anticipate(0, rows_ * width, values(root_)); });
  }

  template <operation Kind>
  void gather_like(const auto& make) {
    const division parts = divide(Kind);
    const bool receives = traits_of(Kind).even == operation::allgather || rank_ == root_;
    const auto is_whole = [&](int rank) {
      return in_place_ && (traits_of(Kind).even == operation::allgather || rank == root_);
    };
    repeat<Kind>(
        is_whole(rank_) ? parts.total : parts.rows[to_size(rank_)], receives ? parts.total : 0,
        is_whole(rank_),
        [&](auto how, auto in, auto out) {
          const rondo::counts counts = receives ? lend(parts) : rondo::counts{};
          return is_whole(rank_) ? make(how, rondo::in_place, out, counts)
                                 : make(how, in, out, counts);
        },
        [&](buffer& out) {
          for (int from = 0; from < size_ && receives; ++from) {
            out.anticipate(parts.first(from), parts.count(from),
                           values(from, is_whole(from) ? parts.first(from) : 0));
          }
        });
  }

  void gathers() {
    gather_like<operation::gather>([&](auto how, auto in, auto out, const auto& /*counts*/) {
      return rondo::persistent_gather(comm_, in, out, root_, how);
    });
    gather_like<operation::gatherv>([&](auto how, auto in, auto out, const auto& counts) {
      return rondo::persistent_gatherv(comm_, in, out, counts, root_, how);
    });
    gather_like<operation::allgather>([&](auto how, auto in, auto out, const auto& /*counts*/) {
      return rondo::persistent_allgather(comm_, in, out, how);
    });
    gather_like<operation::allgatherv>([&](auto how, auto in, auto out, const auto& counts) {
      return rondo::persistent_allgatherv(comm_, in, out, counts, how);
    });
  }

  /// In place, the output is this rank's part of the input.
  template <operation Kind>
  void scatter_like(const auto& make) {
    const division parts = divide(Kind);
    const bool sends = traits_of(Kind).reduces || rank_ == root_;
    const bool inside = in_place_ && sends;
    const index rows = parts.rows[to_size(rank_)];
    const index first = parts.first(rank_);
    repeat<Kind>(
        sends ? parts.total : 0, rows, inside,
        [&](auto how, auto in, auto out) {
          if (inside)
            out = {in.data() + first / width * in.stride(0), {rows, 1, width}, in.strides()};
          return make(how, in, out, sends ? lend(parts) : rondo::counts{});
        },
        [&](buffer& out) {
          out.anticipate(inside ? first : 0, rows * width,
                         traits_of(Kind).reduces ? sums(size_, first) : values(root_, first));
        });
  }

  void scatters() {
    scatter_like<operation::scatter>([&](auto how, auto in, auto out, const auto& /*counts*/) {
      return rondo::persistent_scatter(comm_, in, out, root_, how);
    });
    scatter_like<operation::scatterv>([&](auto how, auto in, auto out, const auto& counts) {
      return rondo::persistent_scatterv(comm_, in, counts, out, root_, how);
    });
    scatter_like<operation::reduce_scatter>(
        [&](auto how, auto in, auto out, const auto& /*counts*/) {
          return rondo::persistent_reduce_scatter(comm_, in, out, rondo::sum, how);
        });
    scatter_like<operation::reduce_scatterv>([&](auto how, auto in, auto out, const auto& counts) {
      return rondo::persistent_reduce_scatterv(comm_, in, counts, out, rondo::sum, how);
    });
  }

  any_communicator<Space> comm_;
  index rows_;
  unsigned layout_;
  bool in_place_;
  int rank_ = comm_.rank();
  int size_ = comm_.size();
  int root_ = size_ / 2;
  int run_ = 0;
  division lent_;
};

/// Dense data, and then a different layout on each rank.
template <rondo::memory_space Space>
void sweep_restarts(const any_communicator<Space>& comm) {
  const unsigned own = static_cast<unsigned>(comm.rank() + 1) % fixed_layouts;
  for (const bool in_place : {false, true}) {
    restarts<Space>{comm, 1, dense, in_place}.run();
    restarts<Space>{comm, 37, own, in_place}.run();
  }
}

}  // namespace test
