// Deals a data set to the ranks, a step at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace examples {

/// One rank's share of an epoch. All ranks hold the same order of the samples, and each step splits
/// the next `batch * ranks` of them evenly. So every sample is used exactly once, all ranks take
/// the same number of steps, and 2 ranks of 32 see in each step what 1 rank of 64 does.
class shard {
 public:
  shard(std::int64_t samples, std::int64_t batch, int rank, int ranks)
      : order_(static_cast<std::size_t>(samples)),
        stride_(batch * ranks),
        rank_(rank),
        ranks_(ranks) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  /// Draws an order that depends on the arguments alone, which must be the same on all ranks.
  void shuffle(int seed, int epoch) {
    std::seed_seq seeds{seed, epoch};
    std::iota(order_.begin(), order_.end(), 0);
    std::shuffle(order_.begin(), order_.end(), std::mt19937_64(seeds));
  }

  std::int64_t steps() const { return (std::ssize(order_) + stride_ - 1) / stride_; }

  /// The number of samples in a step, on all ranks together. Only the last step can be short.
  std::int64_t total(std::int64_t step) const {
    return std::min(stride_, std::ssize(order_) - step * stride_);
  }

  /// This rank's samples in a step. There may be none in the last.
  std::span<const std::int64_t> samples(std::int64_t step) const {
    const auto start = [&](int rank) {
      return order_.begin() + step * stride_ + total(step) * rank / ranks_;
    };
    return {start(rank_), start(rank_ + 1)};
  }

  /// What to multiply a sum over this rank's samples by, so that the mean of that over the ranks is
  /// the mean over the step's samples, however unevenly they fall.
  double weight(std::int64_t step) const { return ranks_ / static_cast<double>(total(step)); }

 private:
  std::vector<std::int64_t> order_;
  std::int64_t stride_;
  int rank_;
  int ranks_;
};

}  // namespace examples
