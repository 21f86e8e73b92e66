// What the port leaves alone: a made-up web, a rank's share of the arithmetic, and the output.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <random>
#include <vector>

namespace pages {

inline constexpr int count = 20'000;
inline constexpr int steps = 1000;
inline constexpr std::size_t links_a_page = 4;
inline constexpr double damping = 0.99;

inline double score_from(double inflow) { return (1 - damping) / count + damping * inflow; }

/// One rank's pages, with the links that leave them.
class share {
 public:
  share(int rank, int ranks) : first_{bound(rank, ranks)}, last_{bound(rank + 1, ranks)} {
    // Most links go to a page nearby, so scores take many steps to settle.
    std::minstd_rand random;
    for (std::size_t page = 0; page < last_; ++page) {
      for (std::size_t link = 0; link < links_a_page; ++link) {
        const std::size_t reach = random() % 1000 == 0 ? count : 9;
        const std::size_t target = (page + count - 4 + random() % reach) % count;
        if (page >= first_) targets_.push_back(target);
      }
    }
  }

  /// Divides each page's score among the pages that it links to.
  void spread(const std::vector<double>& score, std::vector<double>& inflow) const {
    std::ranges::fill(inflow, 0);
    for (std::size_t link = 0; link < targets_.size(); ++link)
      inflow[targets_[link]] += score[first_ + link / links_a_page] / links_a_page;
  }

  /// Returns the largest change in a score.
  double update(const std::vector<double>& inflow, std::vector<double>& score) const {
    double change = 0;
    for (std::size_t page = first_; page < last_; ++page) {
      const double next = score_from(inflow[page]);
      change = std::max(change, std::abs(next - score[page]));
      score[page] = next;
    }
    return change;
  }

 private:
  static std::size_t bound(int rank, int ranks) {
    return count * static_cast<std::size_t>(rank) / static_cast<std::size_t>(ranks);
  }

  std::size_t first_;
  std::size_t last_;
  std::vector<std::size_t> targets_;
};

struct stopwatch {
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

/// The results go to standard output, and the time to standard error.
inline void report(const char* library, const std::vector<double>& inflow, double change,
                   const stopwatch& clock) {
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - clock.start;
  const auto best = std::ranges::max_element(inflow);
  std::printf("page %td leads with %.6e; the last change was %.2e\n", best - inflow.begin(),
              score_from(*best), change);
  std::fprintf(stderr, "%d steps with %s took %.3f s\n", steps, library, time.count());
}

}  // namespace pages
