// Reads a whole .npy file, a sample at a time.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "npy_header.hpp"
#include "raw_file.hpp"

namespace examples {

/// An array whose first axis counts samples; there may be none. Errors are `std::runtime_error`s
/// that start with the path.
class npy_array {
 public:
  explicit npy_array(const std::filesystem::path& path)
      : file_(path), header_(read_npy_header(file_, true)) {
    if (header_.shape.empty()) fail_on_shape("its first axis must count the samples");
  }

  std::int64_t samples() const { return header_.shape.front(); }
  std::span<const std::int64_t> sample_shape() const { return std::span(header_.shape).subspan(1); }

  /// Calls `visit(number, values)` for each sample, with its values in row-major order.
  void for_each_sample(std::invocable<std::int64_t, std::span<const double>> auto visit) const {
    if (samples() == 0) return;
    std::vector<std::byte> bytes(static_cast<std::size_t>(file_.size() - header_.data_offset));
    file_.read(header_.data_offset, bytes);

    const std::vector<std::int64_t> offsets = offsets_in_sample();
    const std::int64_t stride = header_.fortran_order ? 1 : std::ssize(offsets);
    std::vector<double> values(offsets.size());
    for (std::int64_t sample = 0; sample < samples(); ++sample) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        const std::int64_t position = sample * stride + offsets[i];
        values[i] = header_.type.take(bytes.data() + position * header_.type.size);
      }
      visit(sample, std::span<const double>(values));
    }
  }

  [[noreturn]] void fail(const std::string& problem) const { file_.fail(problem); }

  [[noreturn]] void fail_on_shape(const std::string& rule) const {
    fail("wrong shape: it is " + shape_text(header_.shape) + ", but " + rule);
  }

 private:
  /// How far each of a sample's values lies from its first, in elements.
  std::vector<std::int64_t> offsets_in_sample() const {
    std::vector<std::int64_t> offsets{0};
    std::int64_t fortran_stride = samples();
    for (const std::int64_t extent : sample_shape()) {
      std::vector<std::int64_t> finer;
      for (const std::int64_t start : offsets) {
        for (std::int64_t i = 0; i < extent; ++i) {
          finer.push_back(header_.fortran_order ? start + i * fortran_stride : start * extent + i);
        }
      }
      offsets = std::move(finer);
      fortran_stride *= extent;
    }
    return offsets;
  }

  raw_file file_;
  npy_header header_;
};

}  // namespace examples
