#pragma once

// Agreement between nodes. Ranks that disagree might pick different algorithms and never meet, so
// every collective opens with the same thing: an allreduce of one ballot. A small allreduce, reduce
// or broadcast rides in the ballot, and needs nothing more.

#include <array>
#include <cstddef>
#include <new>

#include "rondo/core/task.hpp"
#include "rondo/transport/host_memory.hpp"
#include "rondo/transport/workbench.hpp"

namespace rondo::detail {

class ballot_box {
 public:
  ballot_box() = default;
  ballot_box(const ballot_box&) = delete;
  ballot_box& operator=(const ballot_box&) = delete;
  ~ballot_box() = default;

  static constexpr index ballot_bytes = 256;

  static bool can_carry(const task& work, index alignment) {
    return (work.kind == operation::allreduce || work.kind == operation::reduce ||
            work.kind == operation::broadcast) &&
           work.longest * work.reduction.partial_size <= payload_bytes && alignment <= 32;
  }

  /// Fills in this rank's ballot, and returns the allreduce that counts them all.
  const task& cast(const vote& own, const task* rider, int rank) {
    rider_ = rider;
    hash_ = own.hash;
    std::byte* memory = papers_.reserve(2 * size_of<ballot>);
    auto* paper = new (memory) ballot;
    paper->choice = own;
    if (rider && has_input(rider->kind, rank, rider->root)) {
      const place from = rider->input.at(0);
      bench_.reduce(rider->reduction, payload_of(*paper), {&from, 1}, rider->longest, 1);
      paper->loaded = true;
    }
    count_ = {.kind = operation::allreduce,
              .input = {.data = flat(memory, 1, size_of<ballot>)},
              .output = {.data = flat(memory + size_of<ballot>, 1, size_of<ballot>)},
              .reduction = {.combine = merge, .partial_size = size_of<ballot>, .state = this},
              .longest = 1,
              .sent_bytes = ballot_bytes - payload_bytes +
                            (rider ? rider->longest * rider->reduction.partial_size : 0),
              .ordered = true};
    return count_;
  }

  const vote& tally() const { return result().choice; }

  /// Completes the task that rode along.
  void deliver(int rank) {
    const bool is_source = rider_->kind == operation::broadcast && rank == rider_->root;
    if (is_source || !has_output(rider_->kind, rank, rider_->root)) return;
    const place from = payload_of(result());
    bench_.reduce(rider_->reduction, rider_->output.at(0), {&from, 1}, rider_->longest,
                  rider_->contributors);
  }

  void forsake() noexcept { papers_.forsake(); }

 private:
  static constexpr index payload_bytes = 224;

  struct ballot {
    vote choice;
    bool loaded = false;
    alignas(32)
        std::array<std::byte, payload_bytes> payload;  ///< Only the part in use is sent or copied.
  };

  static_assert(size_of<ballot> == ballot_bytes);

  ballot& result() const { return *reinterpret_cast<ballot*>(papers_.data() + size_of<ballot>); }

  place payload_of(ballot& paper) const {
    return {.dense = paper.payload.data(),
            .element_size = rider_->reduction.partial_size,
            .partial = true};
  }

  /// Payloads mean something to this rank only if their ballots agree with its own.
  static void merge(std::byte* to, const std::byte* left, const std::byte* right, index /*count*/,
                    const void* state) {
    const auto& self = *static_cast<const ballot_box*>(state);
    const auto& first = *reinterpret_cast<const ballot*>(left);
    const auto& second = *reinterpret_cast<const ballot*>(right);
    auto& merged = *reinterpret_cast<ballot*>(to);  // It may be either of them.
    vote choice = first.choice;
    choice.count(second.choice);
    if (self.rider_ && choice.hash == self.hash_) {
      const reducer& reduction = self.rider_->reduction;
      if (first.loaded && second.loaded) {
        host_memory::combine(reduction, merged.payload.data(), first.payload.data(),
                             second.payload.data(), self.rider_->longest);
      } else {
        copy_bytes(merged.payload.data(), (first.loaded ? first : second).payload.data(),
                   self.rider_->longest * reduction.partial_size);
      }
    }
    merged.loaded = first.loaded || second.loaded;
    merged.choice = choice;
  }

  host_memory memory_;
  workbench<host_memory> bench_{memory_};
  arena<host_space> papers_;
  task count_;
  const task* rider_ = nullptr;
  std::uint64_t hash_ = 0;
};

}  // namespace rondo::detail
