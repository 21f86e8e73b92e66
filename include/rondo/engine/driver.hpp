#pragma once

// The half of the engine that knows no transport: the life of jobs.

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "rondo/core/error.hpp"
#include "rondo/engine/job.hpp"
#include "rondo/engine/pacer.hpp"

namespace rondo::detail {

class driver : public pacer, public std::enable_shared_from_this<driver> {
 public:
  using pacer::pacer;

  virtual void use_node(region slots) = 0;

  std::uint64_t collectives_finished() const noexcept { return finished_; }

  bool is_recorded() const noexcept { return recorder_ != nullptr; }
  void use_recorder(recorder& calls) {
    const std::scoped_lock lock{turn_};
    recorder_ = &calls;
    shortcut_ = nullptr;
  }

  /// Lets an idle engine take device data. Returns the side that it had before, if any.
  std::unique_ptr<stream_side> use_device(std::unique_ptr<stream_side> side) {
    const std::scoped_lock lock{turn_};
    resident_.device = {};
    for (const auto& each : spare_) each->device = {};
    return std::exchange(device_, std::move(side));
  }
  stream_side& device() const noexcept { return *device_; }

  /// The job of a blocking call, whose arguments stay where they are until it is done.
  job& resident() noexcept { return resident_; }

  /// A job for a request, which gives it back with `release`.
  std::unique_ptr<job> acquire() {
    const std::scoped_lock lock{turn_};
    spare_.reserve(++jobs_out_ + spare_.size());
    if (spare_.empty()) return std::make_unique<job>();
    std::unique_ptr<job> reused = std::move(spare_.back());
    spare_.pop_back();
    return reused;
  }

  /// Dropping a job that is still under way fails the communicator, since peers depend on it.
  void release(std::unique_ptr<job> dropped) noexcept {
    const std::scoped_lock lock{turn_};
    let_go(*dropped);
    if (!dropped->done) nudge();
    if (!dropped->done) {
      guarded([&]() -> bool {
        throw transport_error{text("rank ", rank(), " dropped the unfinished request for ",
                                   describe(*dropped), " on ", title(), ": wait for it first")};
      });
    }
    dropped->error = nullptr;
    dropped->reduction.reset();
    dropped->epilogue = nullptr;
    --jobs_out_;
    spare_.push_back(std::move(dropped));
  }

  /// Fails the communicator, for a rank that will not make a call that others count on.
  void give_up(const job& subject, std::string_view cause) noexcept {
    const std::scoped_lock lock{turn_};
    guarded([&]() -> bool {
      throw transport_error{text("rank ", rank(), " has given up the call",
                                 label_text(subject.where()), " on ", title(), ": ", cause)};
    });
  }

  /// Starts a job without waiting for any other rank, unless a graph is being captured, which may
  /// end as soon as this returns.
  void start(job& started) {
    bool unfinished = false;
    {
      const std::scoped_lock lock{turn_};
      let_go(started);
      admit(started);
      take_turn();
      if (started.device.used && started.device.captured && !started.device.joins) await(started);
      unfinished = !started.done;
    }
    if (background_ && unfinished) background_->wake();
  }

  /// Starts a job, and waits for it. One on device data ends once it is on the stream, unless it is
  /// `watched`.
  void run(job& started, bool watched = false) {
    const std::scoped_lock lock{turn_};
    admit(started);
    want(started, watched);
    await(started);
    conclude(started);
  }

  /// Returns whether the call is done. If not, it must be `run` next.
  [[gnu::always_inline]] bool try_short(const short_call& small, const label& where) {
    const entry inside{*this, where};
    const std::scoped_lock lock{turn_};
    if (!shortcut_ || first_ || !shortcut_->attempt(small)) return false;
    ++finished_;
    count_move();
    return true;
  }

  // The caller of these six has an `entry`.

  /// Waits for a job to end, and leaves its outcome to `test`.
  void wait(job& subject) {
    const std::scoped_lock lock{turn_};
    want(subject, true);
    await(subject);
  }

  /// Waits for a job as `run` would have, and throws its error.
  void hand_over(job& subject) {
    const std::scoped_lock lock{turn_};
    want(subject, false);
    await(subject);
    conclude(subject);
    subject.device.handed_over = subject.device.used;
  }

  /// The same, but makes another stream wait for the job, and leaves any error to `test`. Returns
  /// whether there is none.
  bool hand_over_to(void* stream, job& subject) {
    const std::scoped_lock lock{turn_};
    want(subject, false);
    await(subject);
    if (subject.error) return false;
    if (subject.device.used) device_->hold(stream, subject);
    conclude(subject);
    subject.device.handed_over = subject.device.used;
    return true;
  }

  /// Throws the job's error, once, if it has ended with one. A loop of tests is a wait like any
  /// other, but for a receive from any rank, which may be meant to stay open.
  bool test(job& subject) {
    const std::scoped_lock lock{turn_};
    want(subject, true);
    if (subject.done || subject.is_collective || subject.device.used ||
        subject.messages.back().peer != any_source) {
      poll_once(subject);
    } else {
      nudge();
      home()->help_all_but(this);
    }
    if (subject.done) conclude(subject);
    return subject.done;
  }

  /// One step of a wait whose loop is elsewhere.
  void poll(job& subject) {
    const std::scoped_lock lock{turn_};
    want(subject, true);
    poll_once(subject);
  }

  /// Whether a job has ended, and a count that grows whenever anything here moves.
  std::pair<bool, std::uint64_t> look_at(const job& subject) {
    const std::scoped_lock lock{turn_};
    return {subject.done, moves_};
  }

  void close(std::string_view cause) noexcept override {
    std::shared_ptr<progress_thread> thread;  // It is stopped after the lock has gone.
    const std::scoped_lock lock{turn_};
    thread = std::move(background_);
    if (std::exchange(closed_, true)) return;
    if (!is_idle() || crowded_) nudge();
    guarded([&] {
      if (is_idle()) return false;
      throw transport_error{
          text("rank ", rank(), " has an unfinished request on ", title(), ", but ", cause)};
    });
    if (device_) guarded([&] { return drain(); });
    depart();
    if (device_) device_->close();
    shortcut_ = nullptr;
    if (!failure_) failure_.emplace(failure{text(title(), " is used, but ", cause)});
  }

 protected:
  /// Queues a job. An `argument_error` from here leaves the communicator as it was.
  virtual void submit(job& started) = 0;
  /// Says farewell, and closes the transport.
  virtual void depart() noexcept = 0;

  std::uint64_t finished_ = 0;  ///< The user's collectives, not those that set things up.
  recorder* recorder_ = nullptr;

 private:
  void admit(job& started) {
    if (failure_) std::rethrow_exception(failure_->error());
    started.error = nullptr;
    started.result = {};
    started.epilogue_is_due = static_cast<bool>(started.epilogue);
    started.times.started = {};
    if (recorder_) started.times = {.started = timesheet::clock::now()};
    ++moves_;
    submit(started);
  }

  /// Says how far a job on device data is to be waited for. One that was handed over to the stream
  /// may be taken up again.
  void want(job& subject, bool watched) {
    if (!subject.device.used) return;
    if (!failure_) return device_->want(subject, watched);
    const bool was_watched = std::exchange(subject.device.watched, watched);
    if (watched && !was_watched && !subject.error) subject.error = failure_->error();
  }

  /// Ends a job that was handed over, and then taken up by a test.
  void let_go(job& subject) noexcept {
    if (subject.done || !subject.device.handed_over) return;
    want(subject, false);
    take_turn();
  }

  void conclude(job& ended) {
    ended.run_epilogue();
    if (ended.times.is_running()) [[unlikely]] {
      recorder_->add(ended, settings().name, &ended != &resident_);
      ended.times.started = {};
    }
    if (ended.error) std::rethrow_exception(std::exchange(ended.error, nullptr));
  }

  bool closed_ = false;
  std::vector<std::unique_ptr<job>> spare_;  ///< Has room for every job, so `release` cannot throw.
  std::size_t jobs_out_ = 0;
};

}  // namespace rondo::detail
