// Where each of a network's parameters lies. The caller holds them all in one flat vector, and
// their gradient in another, so that one collective or one loop of an optimizer covers them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "matrix.hpp"

namespace examples {

/// A matrix of parameters, whose derivatives lie at the same place in the gradient.
struct parameter {
  std::string name;
  std::int64_t offset;
  std::int64_t rows;
  std::int64_t columns;
  double centre;  ///< Its first values are drawn uniformly, at most `spread` from here.
  double spread;

  std::int64_t size() const { return rows * columns; }

  template <std::floating_point T>
  matrix<T> in(T* all) const {
    return {all + offset, rows, columns};
  }

  /// The same, as rondo's calls take it.
  template <rondo::memory_space Space = rondo::host_space, std::floating_point T>
  rondo::tensor_view<T, 2, Space> view(T* all) const {
    return {all + offset, {rows, columns}};
  }
};

/// Layers add their parameters to it as they are made.
class parameter_list {
 public:
  parameter add(std::string name, std::int64_t rows, std::int64_t columns, double centre,
                double spread = 0) {
    list_.push_back({std::move(name), values(), rows, columns, centre, spread});
    return list_.back();
  }

  /// The length of the flat vector.
  std::int64_t values() const {
    return list_.empty() ? 0 : list_.back().offset + list_.back().size();
  }

  const std::vector<parameter>& all() const { return list_; }

  std::vector<std::int64_t> sizes() const {
    std::vector<std::int64_t> each(list_.size());
    std::ranges::transform(list_, each.begin(), &parameter::size);
    return each;
  }

  template <std::floating_point T>
  std::vector<T> first_values(int seed) const {
    std::seed_seq seeds{seed};
    std::mt19937_64 random(seeds);
    std::uniform_real_distribution<double> draw(-1, 1);
    std::vector<T> drawn(static_cast<std::size_t>(values()));
    for (const parameter& each : list_) {
      std::generate_n(drawn.begin() + each.offset, each.size(),
                      [&] { return static_cast<T>(each.centre + each.spread * draw(random)); });
    }
    return drawn;
  }

 private:
  std::vector<parameter> list_;
};

/// What a backward pass tells of each parameter, as soon as its gradient is written.
template <class Listener>
concept gradient_listener = std::invocable<Listener&, const parameter&>;

}  // namespace examples
