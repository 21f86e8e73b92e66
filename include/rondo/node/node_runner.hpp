#pragma once

// Runs a task among the ranks of one node, a chunk in each step of the board. The first step also
// carries the vote, and no output is written unless it carries.
//
// Whole: each rank posts its chunk, or a lane of it for each peer, and takes what it needs from the
// others. Sliced: each rank reduces one lane of the chunk, and posts the result in the next step.
// Inputs that all lie in one shared buffer are read where they are, and nothing is posted for them.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "rondo/algorithm/selection.hpp"
#include "rondo/core/task.hpp"
#include "rondo/node/board.hpp"
#include "rondo/node/buffer_directory.hpp"

#include "rondo/transport/host_memory.hpp"
#include "rondo/transport/workbench.hpp"

namespace rondo::detail {

class node_runner {
 public:
  node_runner(region memory, int local_rank)
      : board_{std::move(memory), local_rank},
        rank_{local_rank},
        size_{board_.size()},
        sources_(to_size(size_)),
        inputs_(sources_.size()) {}
  node_runner(const node_runner&) = delete;
  node_runner& operator=(const node_runner&) = delete;
  ~node_runner() = default;

  /// Whether a slot has a lane for such an element for each of so many ranks, and one to spare.
  static constexpr bool fits(index element_size, int ranks) {
    return whole_lines(element_size) * (ranks + 1) <= board::capacity;
  }

  const board& slots() const { return board_; }
  buffer_directory& buffers() { return buffers_; }
  board& slots() { return board_; }
  const vote& tally() const { return tally_; }

  /// Ranks in `work` are local ranks. It must outlive the run.
  void begin(const task& work, path way, const vote& own) {
    task_ = &work;
    way_ = way;
    own_ = own;
    const layout& input = work.input.data;
    const part read = offered();
    open(input.dense && read.count > 0
             ? buffers_.find(input.at(read.first), read.count * input.element_size)
             : nullptr);
  }

  outcome advance() {
    // Once a rank has given up, the news of why is on its way, and ends the wait.
    if (!board_.all_arrived() || board_.is_given_up()) return outcome::waiting;
    if (step_ == 0) {
      if (!count_votes()) return outcome::finished;
      if (!settle_sources()) return outcome::moved;
    }
    take();
    if (in_place_ && board_.is_given_up()) return outcome::waiting;
    if (++step_ >= steps_) return outcome::finished;
    post();
    board_.publish();
    return outcome::moved;
  }

 private:
  /// Large enough to hide the wait between steps, and small enough to stay in the cache.
  static constexpr index chunk_bytes = index{128} * 1024;

  struct location {
    index offset;  ///< Of the input, from the start of the shared buffer's region.
    bool aliased;
  };

  bool has_lanes() const { return traits_of(task_->kind).input == holds::all_parts; }

  bool is_sliced() const { return way_ == path::node_sliced; }
  bool wants_output() const { return has_output(task_->kind, rank_, task_->root); }

  bool gathers() const { return traits_of(task_->kind).even == operation::allgather; }
  /// Whether this rank's output replaces input that its peers need.
  bool overwrites() const { return task_->aliased && traits_of(task_->kind).input == holds::data; }

  /// The stretch of this rank's input that peers could read in place, if the operation lets them.
  part offered() const {
    const operand& input = task_->input;
    const operation kind = task_->kind;
    if (kind == operation::allreduce || kind == operation::reduce) {
      return {input.origin, task_->longest};
    }
    if (gathers()) return input.part_of(rank_);
    return kind == operation::reduce_scatter ? part{input.origin, input.data.size} : part{};
  }

  void open(const buffer_directory::entry* shared) {
    step_ = 0;
    in_place_ = false;
    shared_start_ = shared ? shared->start : nullptr;
    lay_lanes();
    buffer_ = shared ? shared->number : 0;
    if (board_.claim_ahead()) return;
    notice& draft = board_.draft();
    if (shared) {
      const location where{task_->input.data.at(offered().first) - shared_start_, overwrites()};
      std::memcpy(draft.payload.data(), &where, sizeof where);
    } else {
      post();
    }
    draft.buffer = buffer_;
    draft.ballot = own_;
    board_.publish();
  }

  /// Every rank must come to the same lanes, so private counts may not shape them.
  void lay_lanes() {
    const index element_size = task_->reduction.partial_size;
    const index whole_lanes = has_lanes() ? size_ : 1;
    const index lanes = is_sliced() ? size_ + 1 : whole_lanes;
    const index wanted = is_sliced() ? ceil_div(task_->longest, size_) : task_->longest;
    if (wanted * element_size * lanes <= chunk_bytes && !has_private_counts(task_->kind)) {
      lane_length_ = wanted;
    } else {
      const index room = std::min(chunk_bytes, board::capacity / lanes / cache_line * cache_line);
      lane_length_ = std::max<index>(room / element_size, 1);
    }
    lane_bytes_ = lane_length_ * element_size;
    if (lanes * lane_bytes_ > cache_line) lane_bytes_ = whole_lines(lane_bytes_);
    payload_bytes_ = lanes * lane_bytes_;
  }

  place lane(notice& slot, int which, const operand& like) const {
    return {.dense = board::payload(slot, payload_bytes_) + which * lane_bytes_,
            .element_size = like.data.element_size};
  }

  bool count_votes() {
    tally_ = own_;
    for (int peer = 0; peer < size_; ++peer) {
      if (peer != rank_) tally_.count(board_.of(peer).ballot);
    }
    return tally_.carried();
  }

  /// Decides where inputs are read, and so how many steps there are. If only some ranks offered a
  /// shared buffer, all start again without one, and this returns false.
  bool settle_sources() {
    // A rank never reads its own notice, which its peers have just pulled out of its cache.
    for (int peer = 0; peer < size_; ++peer) {
      if (peer == rank_ || board_.of(peer).buffer == buffer_) continue;
      open(nullptr);
      return false;
    }
    in_place_ = buffer_ != 0;
    if (in_place_ && overwrites()) way_ = path::node_sliced;
    for (int peer = 0; peer < size_ && in_place_; ++peer) {
      if (peer == rank_) continue;
      location where{};
      std::memcpy(&where, board_.of(peer).payload.data(), sizeof where);
      inputs_[to_size(peer)] = shared_start_ + where.offset;
      if (where.aliased) way_ = path::node_sliced;  // Its owner would overwrite what peers read.
    }
    if (in_place_) lay_lanes();

    const index longest = has_private_counts(task_->kind) ? tally_.longest : task_->longest;
    const index chunk = is_sliced() ? lane_length_ * size_ : lane_length_;
    chunks_ = longest <= chunk ? 1 : ceil_div(longest, chunk);
    if (in_place_ && !is_sliced()) {
      chunks_ = 1;
      lane_length_ = longest;
    }
    // One more step brings the last results, or tells owners that their readers are done.
    steps_ = chunks_ + (is_sliced() || in_place_ ? 1 : 0);
    return true;
  }

  /// The stretch of a buffer that a step moves for a rank.
  part piece(const operand& buffer, int rank, index step) const {
    if (traits_of(task_->kind).input != holds::data)
      return buffer.part_of(rank).piece(step, lane_length_);
    const part all{buffer.origin, task_->longest};
    return all.piece(is_sliced() ? step * size_ + rank : step, lane_length_);
  }

  void post() {
    const operand& input = task_->input;
    if (in_place_ || !has_input(task_->kind, rank_, task_->root)) return;
    const auto post_lane = [&](int which, int rank) {
      const part from = piece(input, rank, step_);
      bench_.copy(lane(board_.draft(), which, input), input.at(from.first), from.count);
    };
    if (is_sliced() || has_lanes()) {
      for (int peer = 0; peer < size_; ++peer) {
        if (peer != rank_) post_lane(peer, peer);
      }
    } else if (traits_of(task_->kind).root != at_root::output || rank_ != task_->root) {
      post_lane(0, rank_);
    }
  }

  void take() {
    if (is_sliced()) return take_slices();
    if (step_ == chunks_ || !wants_output()) return;
    const operand& output = task_->output;
    const int which = has_lanes() ? rank_ : 0;
    if (traits_of(task_->kind).reduces) {
      const part to = piece(output, rank_, step_);
      return reduce(output.at(to.first), which, contributors(task_->kind, rank_, size_));
    }
    const bool from_root = traits_of(task_->kind).root == at_root::input;
    for (int i = 0; i < (from_root ? 1 : size_); ++i) {
      const int peer = from_root ? task_->root : i;
      if (peer == rank_ && task_->aliased) continue;
      const part to = piece(output, from_root ? rank_ : peer, step_);
      bench_.copy(output.at(to.first), source(peer, which), to.count);
    }
  }

  void take_slices() {
    const operand& output = task_->output;
    for (int peer = 0; peer < size_ && step_ > 0 && wants_output(); ++peer) {
      if (peer == rank_) continue;
      const part to = piece(output, peer, step_ - 1);
      bench_.copy(output.at(to.first), lane(board_.of(peer), size_, output), to.count);
    }
    if (step_ == chunks_) return;
    const place result = lane(board_.draft(), size_, output);
    reduce(result, rank_, size_);
    const part to = piece(output, rank_, step_);
    if (wants_output()) bench_.copy(output.at(to.first), result, to.count);
  }

  /// Where a rank's contribution to this rank is, in this step.
  place source(int peer, int which) const {
    const operand& input = task_->input;
    if (peer != rank_ && !in_place_) return lane(board_.of(peer), which, input);
    const index first = piece(input, rank_, step_).first;
    if (peer == rank_) return input.at(first);
    const place start{.dense = inputs_[to_size(peer)], .element_size = input.data.element_size};
    return gathers() ? start : start + (first - input.origin);
  }

  void reduce(const place& to, int which, int ranks) {
    for (int peer = 0; peer < ranks; ++peer) sources_[to_size(peer)] = source(peer, which);
    bench_.reduce(task_->reduction, to, {sources_.data(), to_size(ranks)},
                  piece(task_->input, rank_, step_).count, task_->contributors);
  }

  board board_;
  int rank_;
  int size_;
  buffer_directory buffers_;

  host_memory memory_;
  workbench<host_memory> bench_{memory_};
  std::vector<place> sources_;
  std::vector<std::byte*> inputs_;  ///< Each rank's, when they are read in place.

  const task* task_ = nullptr;
  path way_ = path::node_whole;
  vote own_;
  vote tally_;
  std::byte* shared_start_ = nullptr;
  std::uint32_t buffer_ = 0;  ///< The shared buffer that this rank has offered.
  bool in_place_ = false;
  index lane_length_ = 0;
  index lane_bytes_ = 0;
  index payload_bytes_ = 0;
  index chunks_ = 0;
  index steps_ = 0;
  index step_ = 0;
};

}  // namespace rondo::detail
