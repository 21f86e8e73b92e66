// Runs a phase on all ranks. They keep voting on whether to stop and whether to report.
// Synchronized ranks wait for a vote after every step. Others leave one under way while they read,
// so a slow rank delays only the news, and a failure still reaches everyone.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <rondo/mpi.hpp>

#include "common/together.hpp"
#include "interruption.hpp"
#include "journal.hpp"
#include "options.hpp"
#include "reader.hpp"
#include "record_stream.hpp"
#include "tally.hpp"

namespace storage {

class conductor {
 public:
  /// Only rank 0 has a journal. The phase's time starts here.
  conductor(rondo::mpi::communicator& comm, record_stream& stream, const options& run,
            const phase& limits, std::optional<journal>& log)
      : comm_{comm},
        run_{run},
        limits_{limits},
        log_{log},
        reader_{stream, run, limits, comm.rank(), comm.size()},
        tallies_(log ? static_cast<std::size_t>(comm.size()) : 0) {}

  /// Collective. Throws `shared_error` on all ranks if any fails.
  void run() {
    if (run_.sync) {
      run_in_step();
    } else {
      run_freely();
    }
    start_report();
    finish_report();
    examples::share_failure(comm_, failure_);
  }

 private:
  /// A vote says whether each of these is true of any rank.
  enum question : std::size_t { failed, finished, reading, report_due, questions };

  static constexpr double poll_seconds = 0.005;

  void run_in_step() {
    while (!over_) {
      step();
      cast_vote();
      rondo::allreduce(comm_, vote_, rondo::logical_or);
      follow_vote();
      finish_report();
    }
    reader_.finish();
  }

  void run_freely() {
    while (!over_) {
      if (failure_ || reader_.has_finished()) {
        pause_until(reader_.now() + poll_seconds);
      } else {
        step();
      }
      poll();
    }
  }

  void step() {
    double ready = 0;
    attempt([&] { ready = reader_.read_step(); });
    pause_until(ready);
    reader_.complete_step();
  }

  void pause_until(double time) {
    while (!over_ && reader_.now() < time) {
      const double nap = std::min(time - reader_.now(), poll_seconds);
      std::this_thread::sleep_for(std::chrono::duration<double>(nap));
      attempt(throw_if_interrupted);
      if (!run_.sync) poll();
      if (failure_) return;
    }
  }

  /// Never waits for another rank.
  void poll() {
    if (over_ || reader_.now() < next_poll_) return;
    next_poll_ = reader_.now() + poll_seconds;
    if (gathering_ && gathering_->test()) finish_report();
    if (!voting_) {
      cast_vote();
      voting_ = rondo::iallreduce(comm_, vote_, rondo::logical_or);
    }
    if (!gathering_ && voting_->test()) {
      voting_.reset();
      follow_vote();
    }
  }

  void cast_vote() {
    vote_[failed] = failure_.has_value();
    vote_[finished] = reader_.has_finished();
    vote_[reading] = !reader_.has_finished();
    // A sliver of an interval at the end would show a meaningless rate. But a slow step can keep
    // the phase going long after its limit.
    const bool near_end = limits_.seconds &&
                          next_report_ + run_.report_every / 2 > *limits_.seconds &&
                          reader_.now() < *limits_.seconds + run_.report_every;
    vote_[report_due] = comm_.rank() == 0 && reader_.now() >= next_report_ && !near_end;
  }

  void follow_vote() {
    over_ = vote_[failed] || (run_.sync ? vote_[finished] : !vote_[reading]);
    if (over_ || !vote_[report_due]) return;
    next_report_ = (std::floor(reader_.now() / run_.report_every) + 1) * run_.report_every;
    start_report();
  }

  void start_report() {
    if (vote_[failed]) return;
    own_tally_ = reader_.take_tally();
    gathering_ = rondo::igather(comm_, own_tally_, tallies_, 0);
  }

  void finish_report() {
    if (!gathering_) return;
    gathering_->wait();
    gathering_.reset();
    if (log_) attempt([&] { log_->report(limits_.name, tallies_); });
  }

  /// Keeps the first failure for the next vote.
  void attempt(std::invocable auto work) {
    try {
      if (!failure_) work();
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  }

  rondo::mpi::communicator& comm_;
  const options& run_;
  phase limits_;
  std::optional<journal>& log_;
  reader reader_;

  std::optional<std::string> failure_;
  bool over_ = false;
  double next_poll_ = 0;
  double next_report_ = run_.report_every;

  std::array<bool, questions> vote_{};
  tally own_tally_;
  std::vector<tally> tallies_;
  std::optional<rondo::request> voting_;
  std::optional<rondo::request> gathering_;
};

}  // namespace storage
