// What was measured, and the figures that follow from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

/// One side at one size.
struct timing {
  int iterations = 0;
  int warm_ups = 0;
  std::vector<double> microseconds;   ///< A call's mean time, in each repeat.
  std::optional<std::int64_t> wrong;  ///< Empty if nothing was checked.

  double median() const {
    std::vector<double> sorted = microseconds;
    std::ranges::sort(sorted);
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  }

  double fastest() const { return std::ranges::min(microseconds); }

  /// From the fastest repeat to the slowest, as a fraction of the median.
  double spread() const {
    const auto [least, most] = std::ranges::minmax(microseconds);
    return (most - least) / median();
  }
};

inline std::optional<std::int64_t> wrong_in(const timing& one, const timing& other) {
  return one.wrong && other.wrong ? std::optional{*one.wrong + *other.wrong} : std::nullopt;
}

struct row {
  std::int64_t bytes;
  std::int64_t count;  ///< Elements; for each rank, where the buffer has a part for each.
  double bus_factor;
  timing rondo;
  std::optional<timing> mpi;  ///< The fastest of its ways.
  std::string_view mpi_way{};
  std::vector<std::pair<std::string_view, timing>> slower_mpi_ways{};
  std::optional<timing> copy{};
  std::optional<timing> round_trip{};

  void add_mpi(std::string_view way, timing figures) {
    if (!mpi) {
      mpi = std::move(figures);
      mpi_way = way;
      return;
    }
    if (figures.median() < mpi->median()) {
      std::swap(figures, *mpi);
      std::swap(way, mpi_way);
    }
    slower_mpi_ways.emplace_back(way, std::move(figures));
  }

  /// In GB/s, with 10^9 bytes to the GB.
  double algorithm_bandwidth(const timing& of) const {
    return static_cast<double>(bytes) / of.median() / 1e3;
  }
  double bus_bandwidth(const timing& of) const { return algorithm_bandwidth(of) * bus_factor; }

  /// How many times faster rondo is.
  std::optional<double> ratio() const {
    if (!mpi) return std::nullopt;
    return mpi->median() / rondo.median();
  }
};

struct ratio_summary {
  double geometric_mean;
  double lowest;
};

inline std::optional<ratio_summary> summarize(std::span<const row> rows) {
  std::optional<ratio_summary> summary;
  for (const row& each : rows) {
    const auto ratio = each.ratio();
    if (!ratio) return std::nullopt;
    if (!summary) summary = {1, *ratio};
    summary->geometric_mean *= std::pow(*ratio, 1 / static_cast<double>(rows.size()));
    summary->lowest = std::min(summary->lowest, *ratio);
  }
  return summary;
}

/// rondo on as many elements of two types.
struct type_comparison {
  std::int64_t bytes;  ///< Of the first type.
  std::int64_t count;
  timing first;
  timing other;

  double fraction() const { return first.median() / other.median(); }
};

/// One call with agreement on and off. Their repeats come in pairs.
struct agreement_cost {
  std::int64_t bytes;
  timing on;
  timing off;

  std::optional<std::int64_t> wrong() const { return wrong_in(on, off); }

  /// The median of the pairs' extra time, as a fraction, and the standard error of that median.
  std::pair<double, double> cost() const {
    timing extra;
    for (std::size_t i = 0; i < on.microseconds.size(); ++i) {
      extra.microseconds.push_back(on.microseconds[i] / off.microseconds[i] - 1);
    }
    std::vector<double>& pairs = extra.microseconds;
    std::ranges::sort(pairs);
    const double quartile_range = pairs[pairs.size() * 3 / 4] - pairs[pairs.size() / 4];
    return {extra.median(), 0.93 * quartile_range / std::sqrt(static_cast<double>(pairs.size()))};
  }
};

/// A non-blocking call beside other work.
struct overlap {
  struct beside {
    timing alone;  ///< The other work.
    timing without_thread;
    timing with_thread;
  };

  std::int64_t bytes = 0;
  timing call{};  ///< Blocking, and alone.
  beside sleep{};
  beside computation{};
  std::int64_t wrong = 0;

  /// The fraction of the call's time that `both` saves, against the call and then the work.
  double hidden(const beside& work, const timing& both) const {
    return 1 - (both.median() - work.alone.median()) / call.median();
  }
};

/// The memory of one call.
struct footprint {
  std::int64_t bytes;
  std::int64_t growth;  ///< Of peak resident memory beyond the buffers, on the rank with the most.
  std::optional<std::int64_t> wrong;
};

}  // namespace bench
