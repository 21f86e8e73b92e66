#pragma once

// The requests on device data of a communicator whose link is MPI. No kernel waits for another rank
// there, so requests need no common order on the GPU, and follow MPI's rules: collectives run in
// order, and each send and receive goes on by itself. The host drives a request until all that is
// left of it is on the stream.

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "rondo/runtime/check/mismatch_report.hpp"
#include "rondo/runtime/comm_info.hpp"
#include "rondo/runtime/fault/failure.hpp"
#include "rondo/runtime/fault/stall_query.hpp"
#include "rondo/runtime/stream/linked_stream_side.hpp"
#include "rondo/runtime/stream/mpi_device_runner.hpp"

namespace rondo::detail {

class mpi_device_queue final : public linked_stream_side<mpi_device_link> {
 public:
  /// `info` is its engine's.
  mpi_device_queue(const comm_info& info, mpi_handle comm, bounce_space space, int gpu,
                   cudaStream_t stream, stream_order& order)
      : linked_stream_side{order, std::move(comm), info.id, space, gpu, stream}, info_{&info} {}

  void submit(request_state& started) override {
    on_gpu([&] {
      heed_siblings();
      refuse_capture(started);
      const int mark = started.device.mark < 0 ? link_.add_mark() : started.device.mark;
      started.device = {.used = true, .is_cancellable = true, .watched = true, .mark = mark};
      // As over NCCL, so that the caller may then block in MPI or CUDA.
      started.device.holds_caller = started.is_collective && !info_->settings.progress_thread;
      p2p_batch* const batch = as_batch(started);
      const bool is_synchronize = batch && batch->blocks && batch->messages.empty();
      batch && !is_synchronize ? begin(*batch) : in_order_.push_back(&started);
      return true;
    });
  }

  bool examine(collective& subject) override {
    return note_refusal(subject, [&] {
      runner_.examine(subject);
      return false;
    });
  }

  void want(request_state& subject, bool watched) override {
    if (watched && !subject.device.watched && subject.done && !subject.error) {
      on_stream_.push_back(&subject);
      subject.done = false;
    }
    subject.device.watched = watched;
  }

  bool advance() override {
    if (is_idle() && !is_delivering()) return false;
    return on_gpu([&] {
      heed_siblings();
      if (!in_order_.empty()) refuse_capture(*in_order_.front());
      if (!batches_.empty()) refuse_capture(*batches_.front());
      for (request_state* each : batches_) add_matched_receives(*as_batch(*each));
      bool moved = link_.advance();
      if (moved) last_move_ = clock::now();
      moved = advance_in_order() || moved;
      const std::size_t finished = std::erase_if(
          batches_, [&](request_state* each) { return try_finish(*as_batch(*each)); });
      const std::size_t ended =
          std::erase_if(on_stream_, [&](request_state* each) { return try_end(*each); });
      return moved || finished + ended > 0;
    });
  }

  bool is_idle() const noexcept override {
    return in_order_.empty() && batches_.empty() && on_stream_.empty();
  }
  bool is_delivering() const noexcept override { return !link_.has_delivered(); }
  bool is_queued(const request_state& subject) const noexcept override {
    return !is_running_ && std::ranges::count(in_order_, &subject) > 0;
  }

  [[gnu::cold]] wait_state describe_wait(const request_state& subject) const override {
    round awaited;
    if (std::ranges::count(in_order_, &subject) > 0) awaited = runner_.round();
    if (std::ranges::count(batches_, &subject) > 0) awaited = round_of(subject);
    std::erase_if(awaited, [](const transfer_state& each) { return each.is_over(); });
    if (awaited.empty() || std::ranges::any_of(awaited, &transfer_state::awaits_stream))
      return {.call = describe(subject) + ", behind other work on its stream"};
    wait_state wait{.call = describe(subject)};
    for (const transfer_state& each : awaited) wait.awaited.push_back(each.pipeline->peer());
    return wait;
  }

  bool is_drained() override {
    return on_gpu([&] {
      heed_siblings();
      return has_stream_run();
    });
  }

  // What is on the stream needs no other rank, so a failure voids none of it.
  bool may_be_busy() const noexcept override { return false; }
  void void_calls(const std::string& /*cause*/) noexcept override {}

  void abandon(const failure& why) noexcept override {
    link_.abort();
    if (!is_idle()) let_copies_end();
    for (std::vector<request_state*>* requests : std::array{&in_order_, &batches_, &on_stream_}) {
      for (request_state* each : *requests) why.end(*each);
      requests->clear();
    }
  }

  /// Sends that were left to MPI get a moment to arrive, and then go on without their buffers ever
  /// being freed.
  void close() noexcept override {
    const auto inside = link_.enter();
    if (!comes_soon([&] { return try_deliver(); })) link_.abort();
  }

 private:
  using clock = std::chrono::steady_clock;
  using transfer_state = mpi_device_link::transfer_state;
  using round = mpi_device_link::round;

  /// How long sends wait for their receivers before they are left to MPI.
  static constexpr std::chrono::milliseconds patience{10};

  /// The other ranks count on the request, so this fails the communicator.
  void refuse_capture(const request_state& subject) const {
    if (!link_.is_capturing()) [[likely]]
      return;
    const argument_error refusal{
        text("the stream of rank ", info_->rank, " is being captured during ", describe(subject),
             " on ", info_->title(),
             ", but a graph cannot hold MPI's calls: make them between graphs, or use NCCL"),
        {{info_->rank}, 0, {line_of(label_of(subject))}}};
    throw failure::of_calls(std::make_exception_ptr(refusal), false);
  }

  bool advance_in_order() {
    bool moved = false;
    while (!in_order_.empty() && in_order_.front()->device.cleared) {
      request_state& first = *in_order_.front();
      if (first.is_collective && !first.error) {
        const outcome result = first.times.time([&] { return run(*as_collective(first)); });
        if (result != outcome::finished) return moved || result == outcome::moved;
      }
      leave_to_stream(first);
      in_order_.erase(in_order_.begin());
      moved = true;
    }
    return moved;
  }

  outcome run(coll_request& request) {
    if (!std::exchange(is_running_, true)) runner_.begin(request.call);
    request.times.algorithm = runner_.algorithm();
    const outcome result = runner_.advance();
    is_running_ = result != outcome::finished;
    return result;
  }

  static bool is_in_exchange(const message& item) { return item.tag < 0; }

  /// A receive waits for its envelope, which says whether its message fits. With agreement off
  /// there is none.
  void begin(p2p_batch& batch) {
    if (to_size(batch.device.mark) >= rounds_.size())
      rounds_.resize(to_size(batch.device.mark) + 1);
    round& transfers = rounds_[to_size(batch.device.mark)];
    transfers.clear();
    for (message& item : batch.messages) {
      if (is_in_exchange(item)) item.space_on_device = match_space::device_exchanges;
      if (item.peer == no_rank || (!item.sending && info_->settings.agreement)) continue;
      link_.add_message(transfers, item.sending ? direction::send : direction::recv, item.peer,
                        item.data, is_in_exchange(item));
    }
    batches_.push_back(&batch);
  }

  /// A rank's messages match in the order in which their receives were started, as they are here.
  void add_matched_receives(p2p_batch& batch) {
    if (batch.device.stray_bytes >= 0) check_misfit(batch);
    for (message& item : batch.messages) {
      const index bytes = std::exchange(item.matched_bytes, 0);
      if (bytes == 0) continue;
      link_.add_message(rounds_[to_size(batch.device.mark)], direction::recv, item.peer,
                        item.is_misfit ? flat(nullptr, bytes, 1) : item.data, is_in_exchange(item));
    }
  }

  /// Throwing an exchange's message away would leave it waiting, or out of step. So this fails the
  /// communicator.
  [[gnu::cold]] static void check_misfit(const p2p_batch& batch) {
    if (!is_in_exchange(batch.messages.front())) return;
    try {
      std::rethrow_exception(batch.error);
    } catch (const mismatch_error&) {
      throw failure::of_calls(batch.error, false);
    } catch (const argument_error&) {  // NOLINT(bugprone-empty-catch)
      // The message was the right one, and only found no room.
    }
  }

  bool try_finish(p2p_batch& batch) {
    const round& transfers = round_of(batch);
    // Without a progress thread, nothing would start a send while its caller is in MPI.
    batch.device.holds_caller = !info_->settings.progress_thread &&
                                std::ranges::any_of(transfers, &transfer_state::awaits_stream);
    if (!batch.device.cleared || !std::ranges::all_of(transfers, &transfer_state::has_let_go))
      return false;
    if (!std::ranges::all_of(transfers, &transfer_state::is_over) &&
        clock::now() < last_move_ + patience)
      return false;
    batch.run_epilogue();
    leave_to_stream(batch);
    return true;
  }

  void leave_to_stream(request_state& request) {
    link_.record(request.device.mark, false);
    last_mark_ = request.device.mark;
    request.device.holds_caller = false;
    on_stream_.push_back(&request);
  }

  bool try_end(request_state& request) const {
    request.done = !request.device.watched || request.error || has_only_sent(request) ||
                   link_.has_passed(request.device.mark);
    return request.done;
  }

  /// The stream has then made all its copies, and later work there is not its own.
  bool has_only_sent(const request_state& request) const {
    const p2p_batch* const batch = as_batch(request);
    return batch && !batch->epilogue && std::ranges::all_of(batch->messages, &message::sending) &&
           std::ranges::any_of(batch->messages, [](const message& item) {
             return item.peer != no_rank && item.data.size > 0;
           });
  }

  const round& round_of(const request_state& request) const {
    return rounds_[to_size(request.device.mark)];
  }

  bool try_deliver() {
    link_.advance();
    return link_.has_delivered();
  }

  bool has_stream_run() const { return last_mark_ < 0 || link_.has_passed(last_mark_); }

  /// Copies and kernels that are on the stream use the callers' buffers.
  void let_copies_end() noexcept {
    const auto inside = link_.enter();
    const bool is_marked = succeeds([&] {
      if (link_.is_capturing()) return;
      last_mark_ = link_.add_mark();
      link_.record(last_mark_, false);
    });
    if (is_marked) comes_soon([&] { return has_stream_run(); });
  }

  /// For what may depend on the application's own work, or on a rank that never comes.
  template <std::predicate Done>
  static bool comes_soon(const Done& done) noexcept {
    bool has_come = false;
    succeeds([&] {
      const auto limit = clock::now() + std::chrono::seconds{2};
      poll_until([&] { return (has_come = done()) || clock::now() > limit; });
    });
    return has_come;
  }

  const comm_info* info_;
  mpi_device_runner runner_{link_};
  std::vector<request_state*> in_order_;   ///< Collectives, and waits for the stream,
  bool is_running_ = false;                ///< and whether the first has begun.
  std::vector<request_state*> batches_;    ///< Sends and receives that need the host.
  std::vector<request_state*> on_stream_;  ///< Those of either kind that need only the GPU.
  std::vector<round> rounds_;              ///< By a batch's mark.
  clock::time_point last_move_{};
  int last_mark_ = -1;
};

}  // namespace rondo::detail
