// One side of a comparison. rondo and MPI go through the same code, up to one function pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <rondo/mpi.hpp>

#include "buffers.hpp"
#include "call.hpp"
#include "forms/strides.hpp"
#include "layout.hpp"
#include "pattern.hpp"
#include "settings.hpp"
#include "starting_gate.hpp"
#include "tally.hpp"

namespace bench {

/// `copy` is the floor of a large call: every rank copies the largest buffer once, with `memcpy`.
enum class side : std::uint8_t { rondo, mpi, copy };

/// What the calls of a run have in common.
struct arena {
  rondo::mpi::communicator* comm;
  const settings* run;
  starting_gate gate{};
  /// Each call's data differs from the last one's, so that nobody passes on a leftover result.
  std::int64_t calls = 0;
};

class contender {
 public:
  /// rondo uses the arena's communicator, unless it is given another. MPI makes its blocking call,
  /// unless it is given another way.
  contender(arena& place, side who, const series& work, int length, buffers& memory,
            const rondo::mpi::communicator* other = nullptr, caller mpi = call_mpi)
      : place_{&place},
        shape_{who == side::copy
                   ? lay_out_copy(length, place.comm->rank())
                   : lay_out(work.what->kind, length, place.comm->rank(), place.comm->size(),
                             place.run->root, place.run->in_place)},
        pattern_{*work.type,         work.folding(), place.comm->rank(),
                 place.comm->size(), owed(who),      work.stride},
        call_{.comm = other ? other : place.comm,
              .kind = work.what->kind,
              .plan = work.plan,
              .type = work.type,
              .reduction = work.folding(),
              .root = place.run->root,
              .shape = &shape_,
              .input = shape_.in_place
                           ? memory.output.data() + shape_.input_offset * work.type->size
                           : memory.input.data(),
              .output = memory.output.data(),
              .stride = work.stride},
        make_{who == side::mpi ? mpi : own_caller(who, work)} {
    mark_gaps(call_.input, shape_.input_count, call_.stride, 0.5F);
    mend_output_gaps();
  }

  contender(const contender&) = delete;
  contender& operator=(const contender&) = delete;

  /// Collective. Makes calls, and returns the slowest rank's nanoseconds for each after the first
  /// `untimed`.
  std::vector<std::int64_t> run(int untimed, int timed) {
    std::vector<std::int64_t> times(static_cast<std::size_t>(timed));
    for (int i = 0; i < untimed; ++i) call_once();
    for (std::int64_t& time : times) time = call_once();
    if (timed > 0) tally(times, MPI_MAX);
    return times;
  }

  /// Collective: the wrong values of all calls so far, on all ranks.
  std::int64_t wrong() const { return tally(wrong_, MPI_SUM); }

 private:
  static caller own_caller(side who, const series& work) {
    if (who == side::rondo) return rondo_caller(work.how->kind, *work.type, work.reduction);
    return [](const call& it) {
      const std::int64_t bytes = it.shape->input_count * it.type->size;
      std::memcpy(it.output, it.input, static_cast<std::size_t>(bytes));
    };
  }

  /// Each rank's gaps hold a value that is in no other buffer. Returns how many had lost it.
  std::int64_t mend_output_gaps() const {
    const auto mark = static_cast<float>(-1 - place_->comm->rank());
    return mark_gaps(call_.output, shape_.output_count, call_.stride, mark);
  }

  /// MPI's exclusive scan leaves the first rank's output undefined.
  std::span<const stretch> owed(side who) const {
    const bool undefined = !shape_.expected.empty() && shape_.expected.front().ranks == 0;
    return who == side::mpi && undefined ? std::span<const stretch>{} : shape_.expected;
  }

  std::int64_t call_once() {
    const std::int64_t number = place_->calls++;
    pattern_.write_input(call_.input, shape_.input_count, number);
    const std::int64_t start = place_->gate.line_up();
    make_(call_);
    const std::int64_t time = now() - start;
    // A rank that finishes early must not take memory bandwidth from one that is still timed.
    place_->gate.line_up();
    if (place_->run->check)
      wrong_ += pattern_.count_wrong(call_.output, number) + mend_output_gaps();
    return time;
  }

  arena* place_;
  layout shape_;
  pattern pattern_;
  call call_;
  caller make_;
  std::int64_t wrong_ = 0;
};

}  // namespace bench
