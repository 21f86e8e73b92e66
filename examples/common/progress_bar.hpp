// A progress bar on standard output.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

namespace examples {

/// Takes one line, and erases it when destroyed. Unless `visible`, it prints nothing.
class progress_bar {
 public:
  progress_bar(std::string title, std::int64_t total, bool visible)
      : title_(std::move(title)), total_(total), visible_(visible) {}

  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;

  ~progress_bar() {
    if (visible_) std::cout << '\r' << erase_rest << std::flush;
  }

  /// Cheap enough to call on every step: it draws at most ten times a second.
  void show(std::int64_t done) {
    if (!visible_ || clock::now() < next_drawing_) return;
    next_drawing_ = clock::now() + std::chrono::milliseconds(100);

    constexpr std::string_view full = "##############################";
    constexpr std::string_view empty = "..............................";
    const std::size_t filled =
        full.size() * static_cast<std::size_t>(done) / static_cast<std::size_t>(total_);
    std::cout << '\r' << no_wrap << title_ << "  [" << full.substr(0, filled)
              << empty.substr(filled) << "] " << 100 * done / total_ << "%  " << done << '/'
              << total_ << erase_rest << wrap << std::flush;
  }

 private:
  using clock = std::chrono::steady_clock;

  static constexpr std::string_view erase_rest = "\x1b[K";
  // In a narrow window, a line that wrapped could not be drawn over.
  static constexpr std::string_view no_wrap = "\x1b[?7l";
  static constexpr std::string_view wrap = "\x1b[?7h";

  std::string title_;
  std::int64_t total_;
  bool visible_;
  clock::time_point next_drawing_;
};

}  // namespace examples
