// Reads points from .npy, CSV or an MNIST folder.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <rondo/collectives.hpp>

#include "../files/csv_progress.hpp"
#include "../files/csv_reader.hpp"
#include "../files/npy_array.hpp"
#include "../table_flags.hpp"
#include "../together.hpp"
#include "../training/mnist.hpp"
#include "points.hpp"

namespace examples {

/// One rank's part of a file of points.
struct point_shard {
  point_set points;
  row_shares shares;
  std::vector<std::string> names{};  ///< Of the columns, on rank 0, if the file has any.
};

namespace detail {

inline constexpr std::size_t most_dimensions = std::size_t{1} << 20U;

/// No sum of squared distances between such coordinates overflows.
inline bool is_coordinate(double value) { return std::abs(value) <= 1e100; }

inline std::string coordinate_complaint(double value) {
  if (std::isnan(value)) return "is NaN";
  return std::isinf(value) ? "is infinite" : "is beyond the limit of 1e100";
}

inline bool is_npy(const std::filesystem::path& path) {
  if (path.extension() == ".npy" || path.extension() == ".npz") return true;
  if (!std::filesystem::is_regular_file(path)) return false;
  const raw_file file(path);
  return file.size() >= 6 && read_text(file, 0, 6) == "\x93NUMPY";
}

inline point_shard read_npy_points(const std::string& path, int rank, int ranks) {
  const npy_array array(path);
  if (array.samples() == 0) array.fail_on_shape("there must be at least one point");
  const auto dimensions = static_cast<std::size_t>(array.sample_size());
  if (dimensions == 0 || dimensions > most_dimensions) {
    array.fail_on_shape("a point has from 1 to 2^20 coordinates");
  }
  const row_shares shares{static_cast<std::size_t>(array.samples()), ranks};
  point_set points(shares.count(rank), dimensions);
  const auto first = static_cast<std::int64_t>(shares.first(rank));
  array.for_each_sample(
      first, first + std::ssize(points), [&](std::int64_t row, std::span<const double> values) {
        const auto bad =
            std::ranges::find_if_not(values, [](double x) { return is_coordinate(x); });
        if (bad != values.end()) {
          array.fail("row " + std::to_string(row) + ", column " +
                     std::to_string(bad - values.begin()) + " (counting from 0) " +
                     coordinate_complaint(*bad));
        }
        std::ranges::copy(values, points[static_cast<std::size_t>(row - first)].begin());
      });
  return {std::move(points), shares};
}

inline point_shard read_image_points(const std::string& folder, int rank, int ranks) {
  const image_set images = read_mnist(folder, 256).train;
  const row_shares shares{images.labels.size(), ranks};
  point_set points(shares.count(rank), static_cast<std::size_t>(images.shape.size()));
  std::copy_n(std::get<0>(images.pixels).data() + shares.first(rank) * points.dimensions(),
              points.size() * points.dimensions(), points.values().data());
  return {std::move(points), shares};
}

inline point_shard read_csv_points(csv_reader& reader, const std::vector<std::size_t>& columns,
                                   bool progress) {
  if (columns.size() > most_dimensions) reader.fail("a point has at most 2^20 coordinates");
  const char* const advice = reader.names().empty()
                                 ? "is not a number; if the first row is a header, give --header"
                                 : "is not a number; --ignore leaves a column out";
  std::vector<double> values;
  reader.expect_numbers(columns);
  read_rows(reader, "kmeans", progress, [&](const csv_row& row) {
    for (const std::size_t column : columns) {
      const std::optional<double> value = reader.number(row, column);
      if (!value) reader.fail(row, column, row.cells[column].empty() ? "is empty" : advice);
      if (!is_coordinate(*value)) reader.fail(row, column, coordinate_complaint(*value));
      values.push_back(*value);
    }
  });
  if (values.empty()) reader.fail("it has a header, but no points");
  const std::size_t count = values.size() / columns.size();
  point_shard all{{count, columns.size()}, {count, 1}};
  std::ranges::copy(values, all.points.values().data());
  if (reader.names().empty()) return all;
  for (const std::size_t column : columns) all.names.push_back(reader.names()[column]);
  return all;
}

/// Collective. Gives every rank the number of points and of coordinates in rank 0's `points`.
std::array<std::size_t, 2> shape_from_root(rondo::communicator auto& comm,
                                           const point_set& points) {
  std::array shape{points.size(), points.dimensions()};
  rondo::broadcast(comm, shape, 0);
  return shape;
}

}  // namespace detail

/// Collective. Each rank reads its own rows of a .npy file; rank 0 reads CSV and deals it out.
/// Throws `shared_error` for a bad file.
point_shard read_points(rondo::communicator auto& comm, const table_flags& flags) {
  const std::string& path = flags.input;
  enum class format : std::uint8_t { images, npy, csv };
  format kind = together(comm, [&] {
    if (path == fashion_mnist_folder || std::filesystem::is_directory(path)) return format::images;
    return detail::is_npy(path) ? format::npy : format::csv;
  });
  rondo::broadcast(comm, kind, 0);

  if (kind != format::csv) {
    if (!flags.ignore.empty()) throw shared_error("--ignore needs a CSV file with a header");
    const auto read = kind == format::npy ? detail::read_npy_points : detail::read_image_points;
    point_shard own = together(comm, [&] { return read(path, comm.rank(), comm.size()); });
    require_same(comm, "inputs",
                 std::to_string(own.shares.total) + " points of " +
                     std::to_string(own.points.dimensions()) + " coordinates");
    return own;
  }

  point_shard all = on_root(comm, [&] {
    csv_reader reader(path, flags.csv);
    return detail::read_csv_points(reader, reader.columns_except(flags.ignore), flags.progress);
  });
  const auto shape = detail::shape_from_root(comm, all.points);
  const row_shares shares{shape[0], comm.size()};
  point_set own = together(comm, [&] { return point_set(shares.count(comm.rank()), shape[1]); });
  rondo::scatterv(comm, all.points.values(), rondo::counts{shares.counts()}, own.values(), 0);
  return {std::move(own), shares, std::move(all.names)};
}

/// Collective. Every rank gets all of a .npy or CSV file. If it has any of the `names`, they choose
/// its columns. Throws `shared_error` for a bad file.
point_set read_centres(rondo::communicator auto& comm, const std::string& path,
                       const csv_options& csv, const std::vector<std::string>& names) {
  point_set centres = on_root(comm, [&] {
    if (detail::is_npy(path)) return detail::read_npy_points(path, 0, 1).points;
    csv_reader reader(path, csv);
    std::vector<std::size_t> columns = reader.columns_except({});
    if (std::ranges::any_of(names, [&](const std::string& name) { return reader.has(name); })) {
      columns.clear();
      for (const std::string& name : names) columns.push_back(reader.column(name));
    }
    return detail::read_csv_points(reader, columns, false).points;
  });
  const auto shape = detail::shape_from_root(comm, centres);
  together(comm, [&] {
    if (comm.rank() != 0) centres = point_set(shape[0], shape[1]);
  });
  rondo::broadcast(comm, centres.values(), 0);
  return centres;
}

}  // namespace examples
