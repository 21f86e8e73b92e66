#pragma once

// Allreduce, reduce and broadcast over several nodes, a chunk at a time: reduce on each node, run a
// schedule between the nodes' delegates, share on each node. A node's delegate is the root if it is
// there, and otherwise its leader.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "rondo/algorithm/selection.hpp"
#include "rondo/core/task.hpp"
#include "rondo/engine/schedule_runner.hpp"
#include "rondo/node/node_runner.hpp"
#include "rondo/node/topology.hpp"

namespace rondo::detail {

template <host_link Link>
class two_level_runner {
 public:
  two_level_runner(const topology& ranks, node_runner& node, schedule_runner<Link>& between)
      : ranks_{&ranks}, node_{&node}, between_{&between}, delegates_{ranks.leaders} {}

  /// `work` must outlive the run.
  void begin(const task& work) {
    task_ = &work;
    delegates_[to_size(root_node_)] = ranks_->leaders[to_size(root_node_)];
    root_node_ = ranks_->node_of[to_size(work.root)];
    delegates_[to_size(root_node_)] = work.root;
    delegate_ = ranks_->local_rank_of(delegates_[to_size(ranks_->node)]);
    length_ = std::max<index>(chunk_bytes / work.reduction.partial_size, 1);
    chunk_ = 0;
    enter(stage::reduce);
  }

  outcome advance() {
    if (stage_ == stage::done) return outcome::finished;
    const outcome result = stage_ == stage::cross ? between_->advance() : node_->advance();
    if (result != outcome::finished) return result;
    enter(after(stage_));
    return stage_ == stage::done ? outcome::finished : outcome::moved;
  }

  void forsake() noexcept { partials_.forsake(); }

 private:
  enum class stage : std::uint8_t { reduce, cross, share, done };

  static constexpr index chunk_bytes = index{4} * 1024 * 1024;

  part chunk() const { return part{0, task_->longest}.piece(chunk_, length_); }

  stage after(stage current) {
    if (current != stage::share) return current == stage::reduce ? stage::cross : stage::share;
    ++chunk_;
    return stage::reduce;
  }

  bool takes_part(stage next) const {
    if (next == stage::cross) return ranks_->local_rank == delegate_;
    return task_->kind != (next == stage::reduce ? operation::broadcast : operation::reduce);
  }

  void enter(stage next) {
    while (chunk().count > 0 && !takes_part(next)) next = after(next);
    stage_ = chunk().count > 0 ? next : stage::done;
    if (stage_ == stage::done) return;
    step_ = *task_;
    step_.longest = chunk().count;
    step_.input.origin = step_.output.origin = chunk().first;
    if (stage_ == stage::cross) return cross();
    step_.root = delegate_;
    if (stage_ == stage::reduce) {
      step_.kind = operation::reduce;
      step_.output = partials();
      step_.reduction.finish = nullptr;
      step_.aliased = false;
    } else {
      step_.kind = operation::broadcast;
      step_.input = step_.output;
      step_.reduction = {.partial_size = step_.output.data.element_size};
      step_.aliased = true;
    }
    node_->begin(step_, pick(ranks_->local_size(), placement::one_node).way, {});
  }

  void cross() {
    if (task_->kind != operation::broadcast) {
      step_.input = partials();
      step_.reduction.widen = nullptr;
      step_.aliased = false;
    }
    step_.root = root_node_;
    between_->begin(step_, *pick(ranks_->nodes(), placement::network).plan,
                    {ranks_->node, ranks_->nodes(), delegates_.data()});
  }

  route pick(int ranks, placement where) const {
    return select(step_.kind, step_.longest * step_.reduction.partial_size, ranks, where,
                  step_.ordered);
  }

  /// Only the delegate has any.
  operand partials() {
    const index unit = task_->reduction.partial_size;
    const index count = ranks_->local_rank == delegate_ ? std::min(length_, task_->longest) : 0;
    return {.data = flat(partials_.reserve(count * unit), count, unit)};
  }

  const topology* ranks_;
  node_runner* node_;
  schedule_runner<Link>* between_;
  std::vector<int> delegates_;
  arena<host_space> partials_;

  const task* task_ = nullptr;
  task step_;
  stage stage_ = stage::done;
  int root_node_ = 0;
  int delegate_ = 0;  ///< This node's, as a local rank.
  index length_ = 1;
  index chunk_ = 0;
};

}  // namespace rondo::detail
