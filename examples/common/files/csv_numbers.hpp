// Reads a file's numbers, and learns from them which mark starts its decimals.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "csv_cell.hpp"
#include "csv_records.hpp"

namespace examples::detail {

class csv_numbers {
 public:
  struct reading {
    std::optional<double> value{};
    const char* doubt = nullptr;  ///< Why only the user can say what the cell means.
  };

  /// `decimal` is 0 unless the user has named the mark.
  csv_numbers(char decimal, char delimiter) : decimal_(decimal), semicolons_(delimiter == ';') {}

  /// Lets a column have a say in the mark, now and as it is read, unless its `sample` has words.
  void learn_from(const std::vector<csv_row>& sample, std::size_t column) {
    const auto has_word = [&](const csv_row& row) {
      return column < row.cells.size() && !is_missing(row.cells[column]) &&
             !is_number(row.cells[column]);
    };
    if (decimal_ != 0 || std::ranges::any_of(sample, has_word)) return;
    columns_.resize(std::max(columns_.size(), column + 1));
    columns_[column].heard = true;
    for (const csv_row& row : sample) {
      if (column < row.cells.size()) read(row.cells[column], column);
      relied_on_ = 0;  // Nobody has used the value.
    }
  }

  reading read(std::string_view cell, std::size_t column) {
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
    if (with_point && with_comma) return choose(column, point, *with_point, *with_comma);
    if (!with_point && !with_comma) return {};

    if (is_heard(column) && !note(cell, column, with_point ? '.' : ',')) {
      return {.doubt = "contradicts the decimal mark that earlier cells were read with"};
    }
    return {with_point ? with_point : with_comma};
  }

 private:
  struct column_marks {
    bool heard = false;
    bool grouped = false;  ///< By one mark twice. Addresses and codes are too, so no other learns.
  };

  bool is_heard(std::size_t column) const {
    return column < columns_.size() && columns_[column].heard;
  }

  /// For a cell that only `decimal` makes a number. Returns false if it comes too late.
  bool note(std::string_view cell, std::size_t column, char decimal) {
    if (relied_on_ != 0 && relied_on_ != decimal) return false;
    (decimal == '.' ? seen_point_ : seen_comma_) = true;
    if (cell.find(decimal == '.' ? ',' : '.') == std::string_view::npos) return true;
    (cell.find(decimal) == std::string_view::npos ? columns_[column].grouped : seen_both_) = true;
    return true;
  }

  /// For a cell with one mark, a `point` or else a comma, and three digits after it.
  reading choose(std::size_t column, bool point, double with_point, double with_comma) {
    const char decimal = likely_mark(column, point);
    if (decimal == 0) return {.doubt = "may have decimals or thousands"};
    if (is_heard(column)) relied_on_ = decimal;
    return {decimal == '.' ? with_point : with_comma};
  }

  char likely_mark(std::size_t column, bool point) const {
    const bool thousands = seen_both_ || (is_heard(column) && columns_[column].grouped);
    if (thousands && seen_point_ != seen_comma_) return seen_point_ ? '.' : ',';
    if (point && !seen_comma_ && (seen_point_ || !semicolons_)) return '.';
    if (!point && !seen_point_ && (seen_comma_ || semicolons_)) return ',';
    return 0;
  }

  char decimal_;
  bool semicolons_;
  std::vector<column_marks> columns_;
  bool seen_point_ = false;
  bool seen_comma_ = false;
  bool seen_both_ = false;  ///< In one cell, as in 1,234.5.
  char relied_on_ = 0;      ///< The mark that has settled a cell such as 1,234.
};

}  // namespace examples::detail
