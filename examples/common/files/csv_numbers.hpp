// Reads a file's numbers, and learns from them which mark starts its decimals.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include "csv_cell.hpp"

namespace examples::detail {

class csv_numbers {
 public:
  struct reading {
    std::optional<double> value{};
    bool ambiguous = false;  ///< As 1,234 is, unless other cells settle it.
  };

  /// `decimal` is 0 unless the user has named the mark.
  csv_numbers(char decimal, char delimiter) : decimal_(decimal), semicolons_(delimiter == ';') {}

  reading read(std::string_view cell) {
    if (cell.empty()) return {};
    const std::size_t mark = cell.find_first_of(".,");
    std::optional<double> with_point = plain_number(cell);
    if (!with_point) with_point = spelled_number(cell, '.');
    if (mark == std::string_view::npos || decimal_ == '.') return {with_point};
    if (decimal_ == ',') return {spelled_number(cell, ',')};

    const bool point = cell[mark] == '.';
    const std::size_t end = std::min(cell.find_first_not_of("0123456789", mark + 1), cell.size());
    const bool surely_point = with_point && point && end != mark + 4;
    const auto with_comma = surely_point ? std::nullopt : spelled_number(cell, ',');
    if (with_point && with_comma) return choose(point, *with_point, *with_comma);
    if (!with_point && !with_comma) return {};

    (with_point ? seen_point_ : seen_comma_) = true;
    if (end < cell.size() && (cell[end] == '.' || cell[end] == ',')) seen_thousands_ = true;
    return {with_point ? with_point : with_comma};
  }

 private:
  /// For a cell with one mark, a `point` or else a comma, and three digits after it.
  reading choose(bool point, double with_point, double with_comma) const {
    if (seen_thousands_ && seen_point_ != seen_comma_)
      return {seen_point_ ? with_point : with_comma};
    if (point && !seen_comma_ && (seen_point_ || !semicolons_)) return {with_point};
    if (!point && !seen_point_ && (seen_comma_ || semicolons_)) return {with_comma};
    return {.ambiguous = true};
  }

  char decimal_;
  bool semicolons_;
  bool seen_point_ = false;
  bool seen_comma_ = false;
  bool seen_thousands_ = false;
};

}  // namespace examples::detail
