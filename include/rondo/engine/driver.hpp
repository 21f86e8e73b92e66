#pragma once

// The half of the engine that knows no transport: the life of jobs, waiting, and giving up.

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "rondo/core/error.hpp"
#include "rondo/core/thread_gate.hpp"
#include "rondo/engine/envelope.hpp"
#include "rondo/engine/failure.hpp"
#include "rondo/engine/job.hpp"
#include "rondo/engine/lookout.hpp"
#include "rondo/engine/stream_side.hpp"
#include "rondo/node/node_runner.hpp"

namespace rondo::detail {

class driver : public lookout, public std::enable_shared_from_this<driver> {
 public:
  using lookout::lookout;

  /// Lets the calling thread in for as long as it lasts, or throws `argument_error`.
  class entry {
   public:
    [[gnu::always_inline]] entry(driver& engine, const label& where) : pass_{*engine.gate_} {
      if (!pass_) [[unlikely]]
        engine.turn_away(where);
    }

   private:
    thread_gate::pass pass_;
  };

  /// Null without shared memory.
  virtual node_runner* node() const noexcept = 0;
  virtual void use_node(region slots) = 0;

  std::uint64_t collectives_finished() const noexcept { return finished_; }

  bool is_recorded() const noexcept { return recorder_ != nullptr; }
  void use_recorder(recorder& calls) {
    const std::scoped_lock lock{turn_};
    recorder_ = &calls;
    shortcut_ = nullptr;
  }
  void use_progress_thread() {
    std::shared_ptr<progress_thread> thread = home()->background();
    const std::scoped_lock lock{turn_};
    background_ = std::move(thread);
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

  void help(const stalled_wait* stalled) noexcept override {
    const std::unique_lock lock{turn_, std::try_to_lock};
    if (!lock || (is_idle() && !stalled && !crowded_)) return;
    nudge();
    guarded([&] { return answer_roll_calls(stalled); });
    // A verdict may have come just ahead of the news that this communicator has failed.
    if (failure_) pin_notes();
  }

  outcome work_in_background() noexcept override {
    if (!settings().progress_thread) return outcome::finished;
    const std::unique_lock lock{turn_, std::try_to_lock};
    if (!lock) return outcome::waiting;
    if (is_idle() || !background_) return outcome::finished;
    if (device_) device_->adopt_thread();
    const bool moved = nudge();
    guarded([&] { return answer_roll_calls(nullptr); });
    return moved ? outcome::moved : outcome::waiting;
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
  /// One bounded turn of every job that can move. Returns whether any did.
  virtual bool advance() = 0;
  /// Reads the mail that nobody is waiting for, which also keeps the transport itself moving.
  virtual bool check_mail() = 0;
  virtual bool is_idle() const noexcept = 0;
  /// Ends every job with `error`, and lets go of the user's memory, which the transport may have
  /// been given, if the call is `lending`.
  virtual void abandon(const std::exception_ptr& error, bool lending) noexcept = 0;
  /// Says farewell, and closes the transport.
  virtual void depart() noexcept = 0;

  /// Whatever `action` throws fails the communicator, for the ranks are then out of step.
  template <std::predicate Action>
  bool guarded(const Action& action) noexcept {
    try {
      return !failure_ && action();
    } catch (...) {
      fail(std::current_exception());
      return true;
    }
  }

  const short_path* shortcut_ = nullptr;  ///< Only while all ranks share a node, and all is well.
  job* first_ = nullptr;                  ///< Of the queue of collectives.
  std::uint64_t finished_ = 0;            ///< The user's collectives, not those that set things up.
  recorder* recorder_ = nullptr;
  std::unique_ptr<stream_side> device_;  ///< Null unless it takes device data.
  timesheet::clock::duration waited_{};  ///< In all, while calls are recorded.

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
    if (watched && std::exchange(subject.device.handed_over, false))
      subject.error = failure_->error();
  }

  /// Lets the calls that are on the stream finish. All their ranks have begun them, but for sends.
  [[gnu::cold]] bool drain() {
    using seconds = std::chrono::duration<double>;
    const seconds limit = std::uncaught_exceptions() > 0 ? seconds{1} : settings().timeout;
    seconds warning = settings().warn_after;
    for (const auto began = timesheet::clock::now(); !device_->is_drained();
         std::this_thread::yield()) {
      look_around();
      const auto has_passed = [&](seconds time) {
        return time > seconds{0} && timesheet::clock::now() - began > time;
      };
      const auto words = [&](seconds time) {
        return text("rank ", rank(), " has waited ", seconds_text(time), " to destroy ", title(),
                    ", whose calls are still on its stream");
      };
      if (has_passed(limit)) throw timeout_error{words(limit)};
      if (has_passed(warning)) warn(words(std::exchange(warning, {})));
    }
    return false;
  }

  void conclude(job& ended) {
    ended.run_epilogue();
    if (ended.times.is_running()) [[unlikely]] {
      recorder_->add(ended, settings().name, &ended != &resident_);
      ended.times.started = {};
    }
    if (ended.error) std::rethrow_exception(std::exchange(ended.error, nullptr));
  }

  bool take_turn() noexcept {
    if (!guarded([&] { return advance(); })) return false;
    ++moves_;
    return true;
  }

  /// A rank that never has to wait must still keep MPI and its other requests moving.
  [[gnu::always_inline]] void count_move() noexcept {
    ++moves_;
    if (--until_chores_ == 0) [[unlikely]]
      do_chores();
  }

  [[gnu::noinline]] void do_chores() noexcept {
    until_chores_ = 64;
    guarded([&] { return look_around() || advance(); });
    home()->help_all_but(this);
  }

  /// Moves things along for a bounded time, without waiting. Returns whether any moved.
  bool nudge() noexcept {
    int turns = 0;
    while (turns < 64 && (take_turn() || guarded([&] { return look_around(); }))) ++turns;
    return turns > 0;
  }

  bool look_around() {
    if (const std::string* cause = home()->alarm_cause()) throw failure{*cause};
    if (crowded_) throw transport_error{text("on rank ", rank(), ", ", crowding())};
    if (!check_mail()) return false;
    ++moves_;
    return true;
  }

  /// While calls are recorded, what time `action` does not spend on the job's data counts as
  /// waiting.
  template <std::invocable Action>
  void attend(job& subject, const Action& action) {
    timesheet& times = subject.times;
    const auto before = times.is_running() ? timesheet::clock::now() - times.moving : times.started;
    action();
    if (!times.is_running()) return;
    const auto waited = timesheet::clock::now() - times.moving - before;
    times.waiting += waited;
    waited_ += waited;
  }

  void poll_once(job& subject) {
    attend(subject, [&] {
      if (!subject.done) nudge();
      if (!subject.done) guarded([&] { return linger(subject); });
    });
  }

  void await(job& subject) {
    attend(subject, [&] {
      for (int idle = 0; !subject.done;) {
        if (guarded([&] { return advance(); })) {
          idle = 0;
          count_move();
        } else if (idle < brief_spins) {
          ++idle;
          relax();
        } else {
          std::this_thread::yield();
          if (take_turn() || guarded([&] { return linger(subject); })) idle = 0;
        }
      }
    });
  }

  /// The slow part of a wait. Returns whether anything moved.
  [[gnu::noinline]] bool linger(const job& subject) {
    if (look_around()) return true;
    keep_watch(subject, moves_);
    return false;
  }

  std::string crowding() const {
    return text(title(), " is used by ",
                gate_ == &own_gate_ ? "two threads at once: give each its own"
                                    : thread_level_complaint(gate_->is_reserved()));
  }

  /// Which of two threads is turned away differs from rank to rank, so the communicator fails. That
  /// is left to the next thread that may use it.
  [[noreturn, gnu::cold]] void turn_away(const label& where) {
    if (!gate_->is_reserved()) crowded_ = true;
    refuse("on rank ", rank(), label_text(where), ", ", crowding());
  }

  /// The jobs under way get `thrown` itself. Later calls, and the peers, get its cause.
  [[gnu::cold]] void fail(const std::exception_ptr& thrown) noexcept {
    shortcut_ = nullptr;
    if (node() && first_) node()->slots().give_up();
    failure_ =
        failure_from(thrown, text("rank ", rank(), ", in ", first_ ? describe(*first_) : "a call",
                                  " on ", title(), ","));
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != rank() && !failure_->is_hearsay) tell_of_failure(peer);
    }
    if (device_ && is_idle() && std::uncaught_exceptions() == 0 && device_->may_be_busy()) {
      warn(text("rank ", rank(), " has aborted the calls on the stream of ", title(),
                ", so their results are void: ", failure_->cause));
    }
    abandon(failure_->is_hearsay ? failure_->error() : thrown,
            !resident_.done && resident_.lendable && !resident_.device.used);
  }

  thread_gate own_gate_;
  thread_gate* gate_ = home()->gate() ? home()->gate() : &own_gate_;
  std::atomic<bool> crowded_{false};
  bool closed_ = false;
  std::uint64_t moves_ = 0;  ///< Changes whenever anything does.
  int until_chores_ = 64;
  std::shared_ptr<progress_thread> background_;
  job resident_;
  std::vector<std::unique_ptr<job>> spare_;  ///< Has room for every job, so `release` cannot throw.
  std::size_t jobs_out_ = 0;
};

}  // namespace rondo::detail
