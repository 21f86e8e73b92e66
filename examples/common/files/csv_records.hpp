// Splits lines into cells, with libcsv.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <csv.h>

#include "csv_cell.hpp"

namespace examples {

struct csv_row {
  std::int64_t line = 0;           ///< Where it starts, from 1.
  std::vector<std::string> cells;  ///< Without their quotes, or spaces around them.

  /// The number of cells, less the empty ones at the end.
  std::size_t used() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
};

namespace detail {

class csv_splitter {
 public:
  enum class outcome { complete, open_quote, bad_quote };

  explicit csv_splitter(char delimiter) {
    csv_init(&parser_, strict);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
    csv_set_blk_size(&parser_, std::size_t{1} << 16U);
  }

  csv_splitter(const csv_splitter&) = delete;
  csv_splitter& operator=(const csv_splitter&) = delete;
  ~csv_splitter() { csv_free(&parser_); }

  /// Adds a line's cells to `row`. After `open_quote`, the row goes on in the next line.
  outcome split(std::string_view line, csv_row& row) {
    row_ = &row;
    complete_ = false;
    for (feed(line); !line.empty(); feed(line)) {
      if (parser_.quoted != 0 || csv_error(&parser_) != CSV_EPARSE) {
        csv_fini(&parser_, nullptr, nullptr, nullptr);
        return outcome::bad_quote;
      }
      // A quote within a cell that has none around it, as in 5" disk, can only mean itself.
      std::string_view quote = line.substr(0, 1);
      line.remove_prefix(1);
      csv_set_opts(&parser_, CSV_REPALL_NL);
      feed(quote);
      csv_set_opts(&parser_, strict);
    }
    std::string_view ending = "\n";
    feed(ending);
    return complete_ ? outcome::complete : outcome::open_quote;
  }

 private:
  static constexpr unsigned char strict = CSV_STRICT | CSV_REPALL_NL;

  void feed(std::string_view& text) {
    if (text.empty()) return;
    text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this));
  }

  static void on_cell(void* text, std::size_t size, void* self) {
    static_cast<csv_splitter*>(self)->row_->cells.emplace_back(
        trimmed({static_cast<const char*>(text), size}));
  }

  static void on_row(int /*ending*/, void* self) {
    static_cast<csv_splitter*>(self)->complete_ = true;
  }

  csv_parser parser_{};
  csv_row* row_ = nullptr;
  bool complete_ = false;
};

}  // namespace detail
}  // namespace examples
