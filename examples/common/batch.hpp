// Images in the form that a network reads.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "image_set.hpp"
#include "matrix.hpp"

namespace examples {

/// Up to `capacity` images, one a column, with their labels. Pixels are scaled to [-1, 3), which
/// gives images on a dark ground a mean near 0 and a variance near 1, and so trains faster.
template <std::floating_point T>
class batch {
 public:
  batch(Eigen::Index pixels, Eigen::Index capacity) : inputs_(pixels, capacity) {
    labels_.reserve(static_cast<std::size_t>(capacity));
  }

  /// Replaces the contents with the `chosen` images, without allocating.
  void load(const image_set& images, std::span<const std::int64_t> chosen) {
    labels_.clear();
    for (const std::int64_t index : chosen) {
      const auto image = Eigen::VectorX<std::uint8_t>::Map(images.image(index), inputs_.rows());
      inputs_.col(size()) = image.template cast<T>().array() / 64 - 1;
      labels_.push_back(images.labels[static_cast<std::size_t>(index)]);
    }
  }

  Eigen::Index size() const { return std::ssize(labels_); }
  Eigen::Index capacity() const { return inputs_.cols(); }
  auto inputs() const { return inputs_.leftCols(size()); }
  std::span<const std::uint8_t> labels() const { return labels_; }

 private:
  matrix<T> inputs_;
  std::vector<std::uint8_t> labels_;
};

}  // namespace examples
