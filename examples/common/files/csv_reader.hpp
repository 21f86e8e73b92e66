// Reads a table as people save it, a row at a time. docs/csv.md has the rules.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "csv_cell.hpp"
#include "csv_layout.hpp"
#include "csv_numbers.hpp"
#include "csv_records.hpp"
#include "text_lines.hpp"

namespace examples {

/// Whatever is left out is found from the file's first lines.
struct csv_options {
  std::optional<bool> header{};  ///< By default, a first row with no number in it is one.
  std::string key{};             ///< A name that the header has, which tells it from a title.
  std::size_t columns = 0;       ///< Of a file with no header, whose last may often be empty.
  char delimiter = 0;
  char decimal = 0;
  std::string encoding = "UTF-8";
};

/// Prints a reader's warning, if there is one.
inline void warn(const char* program, const std::string& warning) {
  if (!warning.empty()) std::cerr << program << ": warning: " << warning << '\n';
}

/// Memory does not grow with the file. Nothing here is collective. Errors are
/// `std::runtime_error`s that start with the path, and the line if there is one.
class csv_reader {
 public:
  explicit csv_reader(const std::filesystem::path& path, const csv_options& options = {})
      : path_(path),
        lines_(path, options.encoding),
        delimiter_(look_ahead(options.delimiter)),
        splitter_(delimiter_),
        numbers_(options.decimal, delimiter_) {
    std::vector<csv_row> rows = detail::sample_rows(ahead_, delimiter_);
    if (rows.empty()) {
      for (csv_row row; read_row(row);) continue;  // A broken quote explains itself.
      fail("it has no rows");
    }
    const auto title_rows = static_cast<std::ptrdiff_t>(detail::find_table(rows, options.key));
    rows.erase(rows.begin(), rows.begin() + title_rows);
    while (title_rows > 0 && line_ + 1 < rows[0].line && read_line()) {
      if (!text_.empty() &&
          text_.find_first_not_of(std::string{delimiter_, '"'}) == std::string::npos) {
        note_empty_row();
      }
    }

    if (options.header ? *options.header : starts_with_header(rows)) {
      read_row(header_);
      empty_rows_ = 0;
      header_.cells.resize(header_.used());
      std::ranges::transform(names(), std::back_inserter(keys_), name_key);
      rows.erase(rows.begin());
    }
    width_ = header_.cells.empty() ? options.columns : header_.cells.size();
    if (width_ == 0) {
      for (const csv_row& row : rows) width_ = std::max(width_, row.used());
      width_ = std::min(width_, rows[0].cells.size());
    }
    may_be_spaced_ = width_ == 1 && options.delimiter == 0 && delimiter_ == ',' &&
                     (names().empty() || names()[0].find(' ') != std::string::npos);
    sample_ = std::move(rows);
  }

  const std::filesystem::path& path() const { return path_; }

  /// Names the columns that decide the decimal mark. Call it once, before `number`.
  void expect_numbers(const std::vector<std::size_t>& columns) {
    for (const std::size_t column : columns) numbers_.learn_from(sample_, column);
    sample_ = {};
  }

  /// The number of cells in every row.
  std::size_t width() const { return width_; }

  /// The header's cells, or none.
  const std::vector<std::string>& names() const { return header_.cells; }

  /// Whether a column has this name, whatever the letter case and spacing.
  bool has(std::string_view name) const { return std::ranges::count(keys_, name_key(name)) > 0; }

  /// The column with this name, whatever the letter case and spacing. Throws unless there is one.
  std::size_t column(std::string_view name) const {
    const std::string key = name_key(name);
    const auto found = std::ranges::find(keys_, key);
    if (found == keys_.end()) {
      std::string all = names().empty() ? " none" : "";
      for (std::size_t i = 0; i < std::min<std::size_t>(keys_.size(), 20); ++i) {
        all += (i == 0 ? " " : ", ") + shown(names()[i]);
      }
      fail(header_, "no column is named " + shown(name) + "; the names are" + all +
                        (keys_.size() > 20 ? ", ..." : ""));
    }
    if (std::find(found + 1, keys_.end(), key) != keys_.end()) {
      fail(header_, "two columns are named " + shown(name));
    }
    return static_cast<std::size_t>(found - keys_.begin());
  }

  /// Every column but the `ignored`, and those that a header leaves unnamed, such as an index.
  std::vector<std::size_t> columns_except(const std::vector<std::string>& ignored) const {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < width_; ++i) {
      if (names().empty() || !names()[i].empty()) columns.push_back(i);
    }
    for (const std::string& name : ignored) std::erase(columns, column(name));
    if (columns.empty()) fail("no column is left to use");
    return columns;
  }

  /// Reads the next row that has anything in it, or returns false after the last.
  bool next(csv_row& row) {
    if (!read_row(row)) return false;
    if (row.cells.size() < width_ || row.used() > width_) {
      const std::size_t count = row.cells.size() < width_ ? row.cells.size() : row.used();
      fail(row, "it has " + std::to_string(count) + (count == 1 ? " cell" : " cells") +
                    ", but the table has " + std::to_string(width_) +
                    (width_ == 1 ? " column" : " columns") + ", divided by " +
                    (delimiter_ == '\t' ? "tabs" : shown({&delimiter_, 1})));
    }
    row.cells.resize(width_);
    if (row.cells == names()) fail(row, "the header comes again");
    if (may_be_spaced_ && detail::may_be_spaced_numbers(row.cells[0])) {
      fail(row, 0,
           "may be several numbers; give --delimiter space, or --delimiter semicolon if it is one");
    }
    skipped_rows_ = empty_rows_;
    return true;
  }

  /// About the rows of empty cells that `next` has skipped on its way to others. Empty if none.
  std::string warning() const {
    if (skipped_rows_ == 0) return "";
    return path_.string() + ": rows of only empty cells are left out, and not counted: " +
           std::to_string(skipped_rows_) + ", the first in line " +
           std::to_string(first_empty_line_);
  }

  /// The number in a cell, which may be NaN or infinite, or nothing if it holds none. Throws if
  /// the file leaves it open whether a mark divides thousands or starts decimals.
  std::optional<double> number(const csv_row& row, std::size_t column) {
    const auto [value, doubt] = numbers_.read(row.cells[column], column);
    if (doubt == nullptr) return value;
    fail(row, column,
         std::string(doubt) +
             "; give --decimal point or --decimal comma to say which mark starts decimals");
  }

  /// For a progress bar. It runs a little ahead of the rows.
  std::int64_t bytes_read() const { return lines_.bytes_read(); }

  [[noreturn]] void fail(const std::string& problem) const { lines_.fail(problem); }

  [[noreturn]] void fail(const csv_row& row, const std::string& problem) const {
    lines_.fail_at(std::max<std::int64_t>(row.line, 1), problem);
  }

  /// Such as "a.csv: line 7: '1x' in column 'age' is not a number", for "is not a number".
  [[noreturn]] void fail(const csv_row& row, std::size_t column, const std::string& problem) const {
    const bool named = column < names().size() && !names()[column].empty();
    fail(row, (row.cells[column].empty() ? "the cell" : shown(row.cells[column])) + " in column " +
                  (named ? shown(names()[column]) : std::to_string(column + 1)) + ' ' + problem);
  }

 private:
  /// Keeps the first lines for a closer look, and returns the delimiter.
  char look_ahead(char delimiter) {
    std::size_t bytes = 0;
    while (ahead_.size() < 1000 && (ahead_.size() < 50 || bytes < 100'000) && lines_.next(text_)) {
      bytes += text_.size();
      ahead_.push_back(text_);
    }
    if (!ahead_.empty()) {
      std::string first = ahead_.front();
      std::erase(first, '"');
      if (first.size() > 4 && name_key(first.substr(0, 4)) == "sep=" &&
          first.find_first_not_of(" ,;\t", 5) == std::string::npos) {
        ahead_.front().clear();
        if (delimiter == 0) return first[4];
      }
    }
    return delimiter != 0 ? delimiter : detail::find_delimiter(ahead_);
  }

  bool starts_with_header(const std::vector<csv_row>& rows) const {
    if (rows.size() > 1 && detail::may_number_columns(rows[0], rows[1])) {
      fail(rows[0], "it may be data, or may number the columns; give --header or --no-header");
    }
    return detail::has_only_names(rows[0]);
  }

  void note_empty_row() {
    if (empty_rows_++ == 0) first_empty_line_ = line_;
  }

  bool read_line() {
    ++line_;
    if (ahead_.empty()) return lines_.next(text_);
    text_ = std::move(ahead_.front());
    ahead_.pop_front();
    return true;
  }

  bool read_row(csv_row& row) {
    using enum detail::csv_splitter::outcome;
    do {
      if (!read_line()) return false;
      row.line = line_;
      row.cells.clear();
      std::size_t bytes = 0;
      for (auto outcome = splitter_.split(text_, row); outcome != complete;
           outcome = splitter_.split(text_, row)) {
        if (outcome == bad_quote) {
          fail(row,
               "a quote is not closed, or its cell goes on after it; within quotes, write \"\"");
        }
        bytes += text_.size() + 1;
        if (bytes > text_lines::longest || !read_line()) fail(row, "a quote is never closed");
      }
      if (!row.cells.empty() && row.used() == 0) note_empty_row();
    } while (row.used() == 0);
    return true;
  }

  std::filesystem::path path_;
  text_lines lines_;
  std::string text_;
  std::deque<std::string> ahead_;
  char delimiter_;
  detail::csv_splitter splitter_;
  detail::csv_numbers numbers_;
  std::int64_t line_ = 0;
  csv_row header_;
  std::vector<std::string> keys_;
  std::size_t width_ = 0;
  std::vector<csv_row> sample_;
  bool may_be_spaced_ = false;
  std::int64_t empty_rows_ = 0;
  std::int64_t skipped_rows_ = 0;  ///< The empty rows that have data after them.
  std::int64_t first_empty_line_ = 0;
};

}  // namespace examples
