// Reads the input of `forest`: CSV files, or images.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "common/keyed_random.hpp"
#include "common/text/csv_reader.hpp"
#include "data.hpp"
#include "flags.hpp"

namespace examples {

/// One column of a CSV file, kept until it is known whether it holds numbers or text.
struct csv_column {
  std::size_t place;
  std::string cells{};           ///< Each ends in a zero byte, which no text file has.
  std::vector<double> values{};  ///< NaN where missing.
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::string complaint{};  ///< About the first cell that could not be read as a number, if any.

  void take(csv_reader& reader, const csv_row& row) {
    const std::string& cell = row.cells[place];
    cells.append(cell).push_back('\0');
    values.push_back(NAN);
    if (is_missing(cell)) return;
    try {
      if (complaint.empty())
        values.back() = reader.number(row, place, "; mend it, or give --text or --ignore");
    } catch (const std::runtime_error& error) {
      complaint = error.what();
    }
    ++(complaint.empty() || is_number(cell) ? numbers : words);
  }

  /// A few words among numbers are more likely slips than categories.
  bool is_numeric() const { return numbers >= 9 * words || (words == 1 && numbers > 1); }

  std::vector<std::string_view> texts() const {
    std::vector<std::string_view> all;
    for (std::size_t at = 0; at < cells.size(); at += all.back().size() + 1) {
      all.emplace_back(cells.c_str() + at);
    }
    return all;
  }
};

/// "-" and "None" are often classes, so they are not missing here.
inline bool is_missing_label(const std::string& cell) {
  return is_missing(cell) && cell != "-" && cell != "None";
}

struct labelled_file {
  std::vector<csv_column> columns;
  std::vector<std::string> labels;  ///< Empty where there is none.
  std::vector<std::size_t> lines;
  std::vector<std::size_t> indices;  ///< As `csv_row` has them.

  /// `is_text` has an entry for each of the `features`. In a `literal` label, NA is a class.
  labelled_file(csv_reader& reader, const std::vector<std::size_t>& features,
                const std::vector<bool>& is_text, std::optional<std::size_t> label, bool literal,
                bool progress) {
    std::vector<std::size_t> numeric;
    for (std::size_t i = 0; i < features.size(); ++i) {
      columns.push_back({features[i]});
      if (!is_text[i]) numeric.push_back(features[i]);
    }
    reader.start(numeric);
    reader.read_rows("forest", progress, [&](const csv_row& row) {
      for (csv_column& column : columns) column.take(reader, row);
      labels.push_back(
          label && (literal || !is_missing_label(row.cells[*label])) ? row.cells[*label] : "");
      lines.push_back(row.line);
      indices.push_back(row.index);
    });
    if (lines.empty()) reader.fail("it has no rows of data");
  }
};

/// Finds the input's columns in the test file: by name, or those that have none by position.
inline labelled_file read_test_file(const forest_flags& flags, const csv_reader& input,
                                    const std::vector<std::size_t>& features,
                                    const std::vector<bool>& is_text, std::size_t label,
                                    bool literal) {
  csv_options options = flags.csv;
  options.names = {};
  if (input.has_header()) options.header = true;
  if (!input.name(features.back()).empty()) options.names = {input.name(features.back())};
  csv_reader reader(flags.test, options);
  const bool same_places =
      reader.width() == input.width() || (reader.width() == label && label + 1 == input.width());
  const auto find = [&](std::size_t column) -> std::optional<std::size_t> {
    if (const std::string& name = input.name(column); !name.empty()) {
      input.column(name);  // Refuses a name that comes twice.
      if (reader.has(name)) return reader.column(name);
      if (column != label) reader.fail("no column is named " + shown(name));
      return std::nullopt;
    }
    if (!same_places ||
        (input.has_header() && column < reader.width() && !reader.name(column).empty())) {
      reader.fail("column " + input.title(column) +
                  " of --input has no name, so both files need the same columns in the same order");
    }
    return column < reader.width() ? std::optional(column) : std::nullopt;
  };
  std::vector<std::size_t> places;
  places.reserve(features.size());
  for (const std::size_t feature : features) places.push_back(find(feature).value());
  return {reader, places, is_text, find(label), literal, flags.progress};
}

inline std::vector<std::size_t> labelled_rows(const labelled_file& file, const csv_reader& reader,
                                              std::vector<std::string>& notes) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < file.labels.size(); ++row) {
    if (!file.labels[row].empty()) rows.push_back(row);
  }
  if (rows.empty()) reader.fail("no row has a label");
  if (rows.size() < file.labels.size()) {
    const auto first = std::ranges::find(file.labels, "") - file.labels.begin();
    notes.push_back(fmt::format("rows left out for having no label: {}, the first in line {}",
                                file.labels.size() - rows.size(),
                                file.lines[static_cast<std::size_t>(first)]));
  }
  return rows;
}

/// Words on the first two texts that differ only as in letter case, or "" if none do.
inline std::string two_spellings(const std::set<std::string_view>& texts) {
  std::map<std::string, std::string_view> by_key;
  for (const std::string_view text : texts) {
    if (const auto [known, is_new] = by_key.try_emplace(name_key(text), text); !is_new)
      return fmt::format("{} and {} differ only in case or spacing", shown(known->second),
                         shown(text));
  }
  return {};
}

/// Takes a seeded share out of `rows`, leaving at least one on each side, and returns it.
inline std::vector<std::size_t> hold_out(std::vector<std::size_t>& rows,
                                         const forest_flags& flags) {
  if (rows.size() < 2) {
    throw std::runtime_error(flags.input + ": one row is too few to hold any out; give --test");
  }
  const auto share = std::llround(flags.holdout * static_cast<double>(rows.size()));
  const std::size_t wanted =
      std::clamp<std::size_t>(static_cast<std::size_t>(share), 1, rows.size() - 1);
  std::vector<std::size_t> kept;
  std::vector<std::size_t> held;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool hold = keyed_bits(flags.seed, -1, i) % (rows.size() - i) < wanted - held.size();
    (hold ? held : kept).push_back(rows[i]);
  }
  rows = std::move(kept);
  return held;
}

/// Numbers the classes in the order of their names.
inline void set_labels(forest_data& data, const labelled_file& file,
                       const std::vector<std::size_t>& rows, const csv_reader& reader) {
  constexpr std::size_t most_classes = 4096;
  std::map<std::string_view, class_id> ids;
  for (const std::size_t row : rows) {
    ids.try_emplace(file.labels[row]);
    if (ids.size() <= most_classes) continue;
    reader.fail_at(file.lines[row],
                   "its label is past the limit of 4096 classes; "
                   "this forest predicts classes, not amounts");
  }
  for (auto& [name, id] : ids) {
    id = static_cast<class_id>(data.table.classes++);
    data.class_names.emplace_back(name);
  }
  for (const std::size_t row : rows) data.table.labels.push_back(ids[file.labels[row]]);
}

/// For each of the `features`, whether it has one of the `names`.
inline std::vector<bool> features_named(const csv_reader& reader,
                                        const std::vector<std::size_t>& features,
                                        const std::vector<std::string>& names) {
  std::vector<bool> named(features.size());
  for (const std::string& name : names) {
    const auto found = std::ranges::find(features, reader.column(name));
    if (found != features.end()) named[static_cast<std::size_t>(found - features.begin())] = true;
  }
  return named;
}

template <std::copyable T>
std::vector<T> rows_of(const std::vector<T>& all, const std::vector<std::size_t>& rows) {
  std::vector<T> some(rows.size());
  std::ranges::transform(rows, some.begin(), [&](std::size_t row) { return all[row]; });
  return some;
}

inline std::vector<double> numbers_of(const csv_column& column,
                                      const std::vector<std::size_t>& rows) {
  if (!column.complaint.empty()) throw std::runtime_error(column.complaint);
  return rows_of(column.values, rows);
}

inline forest_data read_forest_csv(const forest_flags& flags) {
  csv_reader reader(flags.input, flags.csv);
  const std::size_t label = reader.column(flags.label);
  std::vector<std::string> ignored = flags.ignore;
  ignored.push_back(flags.label);
  // In the order of their names, so that moving a column changes no prediction.
  std::vector<std::size_t> features = reader.columns_except(ignored);
  std::ranges::sort(features, {},
                    [&](std::size_t i) { return std::pair(name_key(reader.name(i)), i); });
  const std::vector<bool> named_text = features_named(reader, features, flags.text);
  const bool literal = features_named(reader, {label}, flags.text)[0];

  const labelled_file input(reader, features, named_text, label, literal, flags.progress);
  std::vector<bool> is_text = named_text;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (!input.columns[i].is_numeric()) is_text[i] = true;
  }
  std::optional<labelled_file> test_file;
  if (!flags.test.empty())
    test_file = read_test_file(flags, reader, features, is_text, label, literal);
  const labelled_file& test = test_file ? *test_file : input;

  std::set<std::string_view> labels(input.labels.begin(), input.labels.end());
  labels.insert(test.labels.begin(), test.labels.end());
  if (const std::string clash = two_spellings(labels); !clash.empty() && !literal)
    reader.fail("the labels " + clash + "; mend one, or name the label in --text to keep both");

  forest_data data;
  std::vector<std::size_t> rows = labelled_rows(input, reader, data.notes);
  if (test_file) {
    data.test_rows.resize(test.labels.size());
    std::iota(data.test_rows.begin(), data.test_rows.end(), 0);
  } else {
    data.test_rows = hold_out(rows, flags);
  }
  for (const std::size_t row : data.test_rows) {
    data.test_labels.push_back(test.labels[row]);
    data.test_lines.push_back(test.lines[row]);
  }
  set_labels(data, input, rows, reader);
  data.table.train.count = rows.size();
  data.table.test.count = data.test_rows.size();
  data.check_limits(flags.input);

  std::string text_names;
  for (std::size_t i = 0; i < features.size(); ++i) {
    const csv_column& column = input.columns[i];
    if (!is_text[i]) {
      data.binning.time([&] {
        const std::vector<double> numbers = numbers_of(column, rows);
        add_numbers(data.table, numbers, numbers_of(test.columns[i], data.test_rows));
      });
      continue;
    }
    if (!named_text[i] && column.numbers > 0) {
      data.notes.push_back(column.complaint.substr(0, column.complaint.rfind("; ")) +
                           ", so the column is read as text");
    }
    const std::vector<std::string_view> texts = column.texts();
    if (const std::string clash = two_spellings({texts.begin(), texts.end()}); !clash.empty())
      data.notes.push_back(fmt::format("in column {}, {}, but are two categories",
                                       reader.title(features[i]), clash));
    data.binning.time([&] {
      add_categories(data.table, rows_of(texts, rows),
                     rows_of(test.columns[i].texts(), data.test_rows));
    });
    text_names += (text_names.empty() ? "" : ", ") + reader.title(features[i]);
  }
  data.test_rows = rows_of(test.indices, data.test_rows);
  if (!text_names.empty()) data.notes.push_back("text columns: " + text_names);
  return data;
}

/// Not collective. Throws a `std::runtime_error` that names the file and the fault.
inline forest_data read_forest_data(const forest_flags& flags) {
  if (flags.input != fashion_mnist_folder && !std::filesystem::is_directory(flags.input)) {
    return read_forest_csv(flags);
  }
  if (flags.csv_only) {
    throw std::runtime_error(
        "--label, --test, --holdout, --text and --ignore need a CSV file as --input");
  }
  return read_forest_images(flags.input);
}

}  // namespace examples
