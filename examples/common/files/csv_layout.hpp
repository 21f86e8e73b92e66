// Finds a table's delimiter and its header from the first lines of its file.
#pragma once

#include <algorithm>
#include <climits>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <cwchar>
#include <cwctype>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "csv_cell.hpp"
#include "csv_records.hpp"

namespace examples {

/// A column's name in lower case, and with one space for each run of spaces and underscores.
inline std::string name_key(std::string_view name) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", locale_t{});
  const locale_t previous = uselocale(unicode);
  std::string key;
  std::mbstate_t state{};
  // NOLINTBEGIN(concurrency-mt-unsafe, bugprone-signed-char-misuse): its own state, and no char
  for (name = trimmed(name); !name.empty();) {
    wchar_t letter = 0;
    const std::size_t size = std::mbrtowc(&letter, name.data(), name.size(), &state);
    if (size == 0 || size > name.size()) break;
    name.remove_prefix(size);
    const auto wide = static_cast<std::wint_t>(letter);
    if (std::iswspace(wide) != 0 || letter == L'_' || letter == L'\u00a0') {
      if (!key.ends_with(' ')) key += ' ';
    } else {
      std::string bytes(MB_LEN_MAX, '\0');
      key.append(bytes, 0,
                 std::wcrtomb(bytes.data(), static_cast<wchar_t>(std::towlower(wide)), &state));
    }
  }
  // NOLINTEND(concurrency-mt-unsafe, bugprone-signed-char-misuse)
  uselocale(previous);
  return key.append(name);
}

namespace detail {

/// The rows of `lines` that have something in them, and no broken quotes.
inline std::vector<csv_row> sample_rows(const std::deque<std::string>& lines, char delimiter) {
  std::vector<csv_row> rows;
  csv_splitter splitter(delimiter);
  csv_row row;
  std::int64_t number = 0;
  for (const std::string& line : lines) {
    ++number;
    if (row.line == 0) row.line = number;
    const auto outcome = splitter.split(line, row);
    if (outcome == csv_splitter::outcome::open_quote) continue;
    if (outcome == csv_splitter::outcome::complete && row.used() > 0) rows.push_back(row);
    row = {};
  }
  return rows;
}

/// The one that divides the most rows alike. Commas lose ties, since they may be decimal marks.
inline char find_delimiter(const std::deque<std::string>& lines) {
  char best = ',';
  int most = 0;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    std::map<std::size_t, int> rows_of_width;
    for (const csv_row& row : sample_rows(lines, delimiter)) {
      if (row.cells.size() == 1 || ++rows_of_width[row.cells.size()] <= most) continue;
      most = rows_of_width[row.cells.size()];
      best = delimiter;
    }
  }
  return best;
}

inline bool has_only_names(const csv_row& row) {
  return std::ranges::none_of(row.cells, is_number) && !std::ranges::all_of(row.cells, is_missing);
}

/// Whether the first row is 0, 1, 2..., as pandas names columns, and the next is unlike it.
inline bool may_number_columns(const csv_row& first, const csv_row& next) {
  for (std::size_t i = 0; i < first.used(); ++i) {
    if (first.cells[i] != std::to_string(i)) return false;
  }
  return std::ranges::any_of(next.cells, [](const std::string& cell) {
    return cell.find_first_of(".,") != std::string::npos;
  });
}

/// Whether a cell may be several numbers with spaces between them.
inline bool may_be_spaced_numbers(std::string_view cell) {
  return cell.find(' ') != std::string_view::npos &&
         cell.find_first_not_of("0123456789+-.eE ") == std::string_view::npos;
}

/// Where the table starts: at the first row of full width, if that names a column `key` or has
/// only names. Any other row may be data, so only comments are skipped then.
inline std::size_t find_table(const std::vector<csv_row>& rows, const std::string& key) {
  std::vector<std::size_t> widths(rows.size());
  std::ranges::transform(rows, widths.begin(), &csv_row::used);
  std::ranges::sort(widths);
  const std::size_t usual = widths[widths.size() / 2];
  const auto full = [&](const csv_row& row) { return row.used() >= usual; };
  const auto place = [&](auto row) { return static_cast<std::size_t>(row - rows.begin()); };

  const auto has_key = [&, wanted = name_key(key)](const csv_row& row) {
    return !key.empty() && full(row) && std::ranges::count(row.cells, wanted, name_key) > 0;
  };
  const auto first_full = std::ranges::find_if(rows, full);
  if (has_key(*first_full)) return place(first_full);
  // A title may be as wide as the table, but a value may also be spelled as the key is.
  if (std::ranges::count_if(rows, has_key) == 1) {
    const auto keyed = std::ranges::find_if(rows, has_key);
    if (has_only_names(*keyed)) return place(keyed);
  }

  const bool data_above = std::any_of(rows.begin(), first_full, [](const csv_row& row) {
    return is_number(row.cells[0]) && row.used() > 1;
  });
  if (has_only_names(*first_full) && !data_above) return place(first_full);
  return place(std::find_if(rows.begin(), first_full,
                            [](const csv_row& row) { return !row.cells[0].starts_with('#'); }));
}

}  // namespace detail
}  // namespace examples
