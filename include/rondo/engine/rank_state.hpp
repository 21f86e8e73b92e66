#pragma once

// What a rank's communicators have in common. A wait on one of them must keep the others' requests
// moving, or ranks that wait for them in different orders would deadlock.

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace rondo::detail {

/// Held by whoever is moving a communicator along. Only a passing helper ever contends for it.
class turn_lock {
 public:
  bool try_lock() noexcept { return !taken_.exchange(true, std::memory_order_acquire); }
  void lock() noexcept {
    while (!try_lock()) std::this_thread::yield();
  }
  void unlock() noexcept { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_{false};
};

/// Tells the ranks of one `threads::run` that another has thrown.
class alarm {
 public:
  /// Only the first cause counts.
  void raise(const std::string& cause) {
    const std::scoped_lock lock{mutex_};
    if (!raised_) cause_ = cause;
    raised_ = true;
  }

  /// Null until it is raised.
  const std::string* cause() const { return raised_ ? &cause_ : nullptr; }

 private:
  std::mutex mutex_;
  std::atomic<bool> raised_{false};
  std::string cause_;
};

class rank_state {
 public:
  struct member {
    member() = default;
    member(const member&) = delete;
    member& operator=(const member&) = delete;
    virtual ~member() = default;

    /// Advances its requests, unless another thread is doing so.
    virtual void help() noexcept = 0;
  };

  explicit rank_state(std::shared_ptr<alarm> shared_alarm = nullptr)
      : alarm_{std::move(shared_alarm)} {}

  void enlist(member& added) {
    const std::scoped_lock lock{mutex_};
    members_.push_back(&added);
  }

  void discharge(member& removed) noexcept {
    const std::scoped_lock lock{mutex_};
    std::erase(members_, &removed);
  }

  void help_all_but(const member* busy) {
    const std::scoped_lock lock{mutex_};
    for (member* each : members_) {
      if (each != busy) each->help();
    }
  }

  const std::string* alarm_cause() const { return alarm_ ? alarm_->cause() : nullptr; }

 private:
  std::mutex mutex_;
  std::vector<member*> members_;
  std::shared_ptr<alarm> alarm_;
};

// These two are exported, so that shared libraries that hide their symbols still find one of each.

/// The state of the rank that this whole process is. It lasts as long as static communicators do.
[[gnu::visibility("default")]] inline const std::shared_ptr<rank_state>& process_rank() {
  static const auto* const state = new std::shared_ptr<rank_state>{std::make_shared<rank_state>()};
  return *state;
}

/// The state of the rank that this thread is, inside `threads::run`.
[[gnu::visibility("default")]] inline rank_state*& thread_rank() {
  static thread_local rank_state* state = nullptr;
  return state;
}

}  // namespace rondo::detail
