#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "rondo/core/task.hpp"

namespace rondo::detail {

/// Takes turns at some work from when it is woken until that has finished, and sleeps otherwise.
class progress_thread {
 public:
  struct work {
    virtual outcome take_turn() noexcept = 0;

   protected:
    ~work() = default;
  };

  explicit progress_thread(work& source) : source_{&source}, thread_{[this] { live(); }} {}
  progress_thread(const progress_thread&) = delete;
  progress_thread& operator=(const progress_thread&) = delete;
  ~progress_thread() {
    stopping_ = true;
    wake();
    thread_.join();
  }

  void wake() {
    {
      const std::scoped_lock lock{mutex_};
      woken_ = true;
    }
    bell_.notify_one();
  }

 private:
  void live() {
    while (!stopping_) {
      {
        std::unique_lock lock{mutex_};
        bell_.wait(lock, [&] { return std::exchange(woken_, false); });
      }
      drain();
    }
  }

  /// The thread may share a core with the computation, so a wait soon turns from spinning to naps.
  void drain() {
    constexpr int eager_turns = 64;
    for (int idle = 0; !stopping_;) {
      const outcome result = source_->take_turn();
      if (result == outcome::finished) return;
      idle = result == outcome::moved ? 0 : std::min(idle + 1, eager_turns);
      if (idle == eager_turns) {
        std::this_thread::sleep_for(std::chrono::microseconds{50});
      } else if (idle > 0) {
        std::this_thread::yield();
      }
    }
  }

  work* source_;
  std::mutex mutex_;
  std::condition_variable bell_;
  bool woken_ = false;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace rondo::detail
