#pragma once

// A small allreduce has about 200 ns to spend, which the engine's generality would use up. This
// posts the same first step as the node runner would, so peers need not take the same path. If they
// are slow to come, or disagree, the node runner carries on from that step.

#include <cstddef>
#include <cstdint>

#include "rondo/algorithm/selection.hpp"
#include "rondo/call/call.hpp"
#include "rondo/core/overlap.hpp"
#include "rondo/node/board.hpp"
#include "rondo/node/buffer_directory.hpp"

namespace rondo::detail {

class short_path {
 public:
  short_path(board& slots, const buffer_directory& buffers, bool checked)
      : board_{&slots}, buffers_{&buffers}, checked_{checked} {
    while (
        most_bytes_ > 0 &&
        select(operation::allreduce, most_bytes_, slots.size(), placement::one_node, false).way !=
            path::node_whole) {
      most_bytes_ /= 2;
    }
  }

  /// Returns whether the call is done. If not, it must go to the engine next.
  [[gnu::always_inline]] bool attempt(const call& said) const {
    const layout& from = said.input;
    const layout& to = said.output;
    if (said.kind != operation::allreduce || said.plan || !said.on_host ||
        said.reduction == fold::user || said.kernels.widen ||
        said.type.kind == element_type::family::other ||
        said.kernels.partial_size != from.element_size || said.type.size != from.element_size ||
        !from.dense || !to.dense || from.size <= 0 || !from.data || !to.data ||
        !equal(from.shape(), to.shape()) || (from.data != to.data && overlap(from, to))) {
      return false;
    }
    const short_call small{from.data,
                           to.data,
                           from.size,
                           from.bytes(),
                           checked_
                               ? fingerprint(said, said.where.name(), from.rows(), from.row_shape())
                               : vote{}.hash,
                           said.kernels};
    if (small.bytes > most_bytes_ || buffers_->find(small.input, small.bytes)) return false;
    board& slots = *board_;
    notice& draft = slots.draft();
    copy_bytes(board::payload(draft, small.bytes), small.input, small.bytes);
    draft.buffer = 0;
    draft.ballot = {.hash = small.hash};
    slots.publish_ahead();

    for (int spin = 0; !slots.all_arrived(); ++spin) {
      if (spin == brief_spins) return false;
      relax();
    }
    for (int peer = 0; peer < slots.size(); ++peer) {
      if (peer == slots.rank()) continue;
      if (slots.of(peer).ballot.hash != small.hash || slots.of(peer).buffer != 0) return false;
    }
    if (slots.is_given_up()) return false;
    slots.claim_ahead();
    reduce(small);
    return true;
  }

 private:
  struct short_call {
    const std::byte* input;
    std::byte* output;
    index count;
    index bytes;
    std::uint64_t hash;
    const reducer& reduction;
  };

  [[gnu::always_inline]] void reduce(const short_call& small) const {
    const board& slots = *board_;
    // Past rank 1, the output holds a partial sum before this rank's turn, and may be the input.
    const auto source = [&](int peer) -> const std::byte* {
      return peer == slots.rank() && peer < 2 ? small.input
                                              : board::payload(slots.of(peer), small.bytes);
    };
    for (int peer = 1; peer < slots.size(); ++peer) {
      small.reduction.combine(small.output, peer == 1 ? source(0) : small.output, source(peer),
                              small.count, nullptr);
    }
    if (small.reduction.finish)
      small.reduction.finish(small.output, small.output, small.count, slots.size());
  }

  board* board_;
  const buffer_directory* buffers_;
  bool checked_;
  index most_bytes_ = 16 * kib;
};

}  // namespace rondo::detail
