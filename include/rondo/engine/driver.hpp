#pragma once

// The half of the engine that knows no transport: the life of jobs, waiting, and giving up.

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "rondo/core/error.hpp"
#include "rondo/core/options.hpp"
#include "rondo/engine/job.hpp"
#include "rondo/engine/mailroom.hpp"
#include "rondo/engine/rank_state.hpp"
#include "rondo/engine/stall_watch.hpp"
#include "rondo/node/node_runner.hpp"
#include "rondo/node/region.hpp"
#include "rondo/node/topology.hpp"

namespace rondo::detail {

class driver : public rank_state::member, public std::enable_shared_from_this<driver> {
 public:
  driver(int rank, int size, options settings, std::shared_ptr<rank_state> home)
      : rank_{rank}, size_{size}, settings_{std::move(settings)}, home_{std::move(home)} {}

  int rank() const noexcept { return rank_; }
  int size() const noexcept { return size_; }
  const options& settings() const noexcept { return settings_; }
  const std::shared_ptr<rank_state>& home() const noexcept { return home_; }
  std::string title() const { return text("communicator ", in_quotes(settings_.name)); }

  const topology& ranks() const noexcept { return ranks_; }
  const sharing& shared_memory() const noexcept { return *sharing_; }
  /// Null without shared memory.
  virtual node_runner* node() const noexcept = 0;

  void place(topology ranks, const sharing& memory) {
    ranks_ = std::move(ranks);
    sharing_ = &memory;
  }
  virtual void set_postmark(std::uint64_t postmark) = 0;
  virtual void use_node(region slots) = 0;

  /// A tag for one exchange's messages. All ranks make their exchanges in the same order.
  int next_private_tag() noexcept { return -1 - static_cast<int>(exchanges_++ % (1U << 30U)); }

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
        throw transport_error{text("rank ", rank_, " dropped the unfinished request for ",
                                   describe_job(*dropped), " on ", title(), ": wait for it first")};
      });
    }
    dropped->error = nullptr;
    dropped->reduction.reset();
    --jobs_out_;
    spare_.push_back(std::move(dropped));
  }

  /// Starts a job without waiting for any other rank.
  void start(job& started) {
    const std::scoped_lock lock{turn_};
    admit(started);
    guarded([&] { return advance(); });
  }

  /// Starts a job, and waits for it.
  void run(job& started) {
    const std::scoped_lock lock{turn_};
    admit(started);
    await(started);
  }

  /// Returns whether the call is done. If not, it must be `run` next.
  [[gnu::always_inline]] bool try_short(const short_call& small) {
    const std::scoped_lock lock{turn_};
    if (!shortcut_ || first_ || !shortcut_->attempt(small)) return false;
    ++finished_;
    return true;
  }

  /// Throws the job's error, once, if it has ended with one.
  bool test(job& subject) {
    const std::scoped_lock lock{turn_};
    if (!subject.done) nudge();
    if (!subject.done) home_->help_all_but(this);
    if (subject.done) rethrow(subject);
    return subject.done;
  }

  void wait(job& subject) {
    const std::scoped_lock lock{turn_};
    await(subject);
  }

  void help() noexcept override {
    const std::unique_lock lock{turn_, std::try_to_lock};
    if (lock && !is_idle()) nudge();
  }

 protected:
  /// Queues a job. An exception from here leaves the communicator as it was.
  virtual void submit(job& started) = 0;
  /// One bounded turn of every job that can move. Returns whether any did.
  virtual bool advance() = 0;
  /// Reads the mail that nobody is waiting for, which also keeps the transport itself moving.
  virtual bool check_mail() = 0;
  virtual bool is_idle() const noexcept = 0;
  /// Ends every job with `failure`, and lets go of the user's memory.
  virtual void abandon(const std::exception_ptr& failure) noexcept = 0;
  virtual void tell_peers(std::string_view cause, bool timed_out) noexcept = 0;
  virtual std::string describe_job(const job& subject) const = 0;
  /// What a job is waiting for, as the end of a sentence.
  virtual std::string describe_wait(const job& subject) const = 0;

  const short_path* shortcut_ = nullptr;  ///< Only while all ranks share a node, and all is well.
  job* first_ = nullptr;                  ///< Of the queue of collectives.
  std::uint64_t finished_ = 0;            ///< The user's collectives, not those that set things up.

  /// Whatever `action` throws fails the communicator, for the ranks are then out of step.
  template <std::invocable Action>
  bool guarded(const Action& action) noexcept {
    try {
      return !failure_ && action();
    } catch (...) {
      fail(std::current_exception());
      return true;
    }
  }

 private:
  void admit(job& started) {
    if (failure_) std::rethrow_exception(failure_);
    started.error = nullptr;
    started.result = {};
    submit(started);
  }

  static void rethrow(job& ended) {
    if (ended.error) std::rethrow_exception(std::exchange(ended.error, nullptr));
  }

  /// Moves things along for a bounded time, without waiting.
  void nudge() noexcept {
    for (int turn = 0; turn < 64; ++turn) {
      if (!guarded([&] { return advance() || look_around(); })) return;
    }
  }

  bool look_around() {
    if (const std::string* cause = home_->alarm_cause()) throw peer_failure{*cause, false};
    return check_mail();
  }

  void await(job& subject) {
    stall_watch watch;
    for (int idle = 0; !subject.done;) {
      if (guarded([&] { return advance(); })) {
        idle = 0;
      } else if (idle < brief_spins) {
        ++idle;
        watch.reset();
        relax();
      } else {
        std::this_thread::yield();
        if (guarded([&] { return advance() || linger(subject, watch); })) idle = 0;
      }
    }
    rethrow(subject);
  }

  /// The slow part of a wait. Returns whether anything moved.
  [[gnu::noinline]] bool linger(const job& subject, stall_watch& watch) {
    home_->help_all_but(this);
    if (look_around()) return true;
    watch.check(settings_, rank_, [&] {
      return text("on ", title(), " in ", describe_job(subject), describe_wait(subject));
    });
    return false;
  }

  /// The jobs under way get `thrown` itself. Later calls, and the peers, get its cause.
  [[gnu::cold]] void fail(std::exception_ptr thrown) noexcept {
    const auto record = [&](const std::string& cause, bool timed_out) {
      failure_ = timed_out ? std::make_exception_ptr(timeout_error{cause})
                           : std::make_exception_ptr(transport_error{cause});
    };
    const auto spread = [&](const std::string& cause, bool timed_out) {
      record(cause, timed_out);
      abandon(thrown);
      tell_peers(cause, timed_out);
    };
    try {
      std::rethrow_exception(thrown);
    } catch (const peer_failure& news) {
      record(news.cause, news.timed_out);
      abandon(failure_);
    } catch (const timeout_error& own) {
      spread(std::string{cause_of(own)}, true);
    } catch (const error& own) {
      spread(std::string{cause_of(own)}, false);
    } catch (const std::exception& foreign) {
      spread(text("rank ", rank_, " failed on ", title(), ": ", foreign.what()), false);
    } catch (...) {
      spread(text("rank ", rank_, " failed on ", title(), " with an unknown exception"), false);
    }
  }

  int rank_;
  int size_;
  options settings_;
  std::shared_ptr<rank_state> home_;
  topology ranks_;
  const sharing* sharing_ = &heap_sharing;
  std::uint32_t exchanges_ = 0;
  turn_lock turn_;
  std::exception_ptr failure_;
  job resident_;
  std::vector<std::unique_ptr<job>> spare_;  ///< Has room for every job, so `release` cannot throw.
  std::size_t jobs_out_ = 0;
};

}  // namespace rondo::detail
