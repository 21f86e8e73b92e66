// One column of a CSV file, kept until it is known whether it holds numbers or text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "csv_reader.hpp"

namespace examples {

class csv_column {
 public:
  explicit csv_column(std::size_t place) : place_(place) {}

  std::size_t place() const { return place_; }

  void take(csv_reader& reader, const csv_row& row) {
    const std::string& cell = row.cells[place_];
    cells_.append(cell).push_back('\0');
    values_.push_back(std::numeric_limits<double>::quiet_NaN());
    if (is_missing(cell)) return;
    if (complaint_.empty()) {
      try {
        const std::optional<double> value = reader.number(row, place_);
        if (!value) reader.fail(row, place_, "is not a number");
        values_.back() = *value;
        ++numbers_;
        return;
      } catch (const std::runtime_error& error) {
        complaint_ = error.what();
      }
    }
    ++(is_number(cell) ? numbers_ : words_);
  }

  /// A few words among numbers are more likely slips than categories.
  bool is_numeric() const { return numbers_ >= 9 * words_ || (words_ == 1 && numbers_ > 1); }

  bool has_numbers() const { return numbers_ > 0; }

  /// About the first cell that could not be read as a number, if any.
  const std::string& complaint() const { return complaint_; }

  /// Those of `rows`, NaN where missing. Throws the complaint if there is one.
  std::vector<double> numbers(std::span<const std::size_t> rows) const {
    if (!complaint_.empty()) {
      throw std::runtime_error(complaint_ + (words_ > 0 ? "; mend it, or give --text or --ignore "
                                                          "with the column's name"
                                                        : ""));
    }
    return pick(values_, rows);
  }

  std::vector<std::string_view> texts() const {
    std::vector<std::string_view> all;
    for (std::size_t at = 0; at < cells_.size(); at += all.back().size() + 1) {
      all.emplace_back(cells_.c_str() + at);
    }
    return all;
  }

  std::vector<std::string_view> texts(std::span<const std::size_t> rows) const {
    return pick(texts(), rows);
  }

 private:
  template <class T>
  static std::vector<T> pick(const std::vector<T>& all, std::span<const std::size_t> rows) {
    std::vector<T> some;
    some.reserve(rows.size());
    for (const std::size_t row : rows) some.push_back(all[row]);
    return some;
  }

  std::size_t place_;
  std::string cells_;  ///< Each ends in a zero byte, which no text file has.
  std::vector<double> values_;
  std::int64_t numbers_ = 0;
  std::int64_t words_ = 0;
  std::string complaint_;
};

}  // namespace examples
