// Reads the input of `forest`: CSV files, or images.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../files/csv_column.hpp"
#include "../files/csv_progress.hpp"
#include "../files/csv_reader.hpp"
#include "../keyed_random.hpp"
#include "forest_data.hpp"
#include "forest_flags.hpp"

namespace examples {
namespace detail {

struct labelled_file {
  std::vector<csv_column> columns;
  std::vector<std::string> labels;  ///< Empty where there is none.
  std::vector<std::int64_t> lines;

  /// `is_text` has an entry for each of the `features`.
  labelled_file(csv_reader& reader, const std::vector<std::size_t>& features,
                const std::vector<bool>& is_text, std::optional<std::size_t> label, bool progress)
      : columns(features.begin(), features.end()) {
    std::vector<std::size_t> numeric;
    for (std::size_t i = 0; i < features.size(); ++i) {
      if (!is_text[i]) numeric.push_back(features[i]);
    }
    reader.expect_numbers(numeric);
    read_rows(reader, "forest", progress, [&](const csv_row& row) {
      for (csv_column& column : columns) column.take(reader, row);
      labels.push_back(label ? row.cells[*label] : "");
      lines.push_back(row.line);
    });
    if (lines.empty()) reader.fail("it has a header, but no rows");
  }
};

inline csv_reader open_table(const std::string& path, csv_options options, const std::string& key) {
  options.header = true;
  options.key = key;
  return csv_reader(path, options);
}

/// Finds the input's `features` in the test file by their names.
inline labelled_file read_test_file(const forest_flags& flags, const csv_reader& input,
                                    const std::vector<std::size_t>& features,
                                    const std::vector<bool>& is_text) {
  csv_reader reader = open_table(flags.test, flags.csv, input.names()[features[0]]);
  std::vector<std::size_t> places;
  for (const std::size_t feature : features) {
    const std::string& name = input.names()[feature];
    input.column(name);  // Refuses a name that comes twice.
    places.push_back(reader.column(name));
  }
  std::optional<std::size_t> label;
  if (reader.has(flags.label)) label = reader.column(flags.label);
  return {reader, places, is_text, label, flags.progress};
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
    notes.push_back(
        "rows left out for having no label: " + std::to_string(file.labels.size() - rows.size()) +
        ", the first in line " + std::to_string(file.lines[static_cast<std::size_t>(first)]));
  }
  return rows;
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
    reader.fail({file.lines[row], {}},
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

inline forest_data read_forest_csv(const forest_flags& flags) {
  csv_reader reader = open_table(flags.input, flags.csv, flags.label);
  const std::size_t label = reader.column(flags.label);
  std::vector<std::string> ignored = flags.ignore;
  ignored.push_back(flags.label);
  // In the order of their names, so that moving a column changes no prediction.
  std::vector<std::size_t> features = reader.columns_except(ignored);
  std::ranges::sort(features, {},
                    [&](std::size_t i) { return std::pair(name_key(reader.names()[i]), i); });
  const std::vector<bool> named_text = features_named(reader, features, flags.text);

  const labelled_file input(reader, features, named_text, label, flags.progress);
  std::vector<bool> is_text = named_text;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (!input.columns[i].is_numeric()) is_text[i] = true;
  }
  std::optional<labelled_file> test_file;
  if (!flags.test.empty()) test_file = read_test_file(flags, reader, features, is_text);
  const labelled_file& test = test_file ? *test_file : input;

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
        const std::vector<double> numbers = column.numbers(rows);
        add_numbers(data.table, numbers, test.columns[i].numbers(data.test_rows));
      });
      continue;
    }
    if (!named_text[i] && column.has_numbers()) {
      data.notes.push_back(column.complaint() + ", so the column is read as text");
    }
    data.binning.time([&] {
      add_categories(data.table, column.texts(rows), test.columns[i].texts(data.test_rows));
    });
    text_names += (text_names.empty() ? "" : ", ") + shown(reader.names()[features[i]]);
  }
  if (!text_names.empty()) data.notes.push_back("text columns: " + text_names);
  return data;
}

}  // namespace detail

/// Not collective. Throws a `std::runtime_error` that names the file and the fault.
inline forest_data read_forest_data(const forest_flags& flags) {
  if (flags.input != fashion_mnist_folder && !std::filesystem::is_directory(flags.input)) {
    return detail::read_forest_csv(flags);
  }
  if (flags.csv_only) {
    throw std::runtime_error(
        "--label, --test, --holdout, --text and --ignore need a CSV file as --input");
  }
  return read_forest_images(flags.input);
}

}  // namespace examples
