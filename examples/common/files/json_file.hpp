// Reads JSON as people save it: in UTF-8 or UTF-16, with any line ends, with comments or a title
// above it. Each value keeps its line, so that a complaint can name it.
#pragma once

#include <cctype>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "csv_cell.hpp"
#include "text_lines.hpp"

namespace examples {

/// A name's letters and digits, in lower case: "Learning Rate" is the same as "learning_rate".
inline std::string folded_name(std::string_view name) {
  std::string folded;
  for (const char letter : trimmed(name)) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter != ' ' && letter != '_' && letter != '-')
      folded += static_cast<char>(std::tolower(code));
  }
  return folded;
}

/// Its members throw a `std::runtime_error` that starts with the line.
struct json_value {
  std::int64_t line = 0;
  std::string name;               ///< Within its object.
  nlohmann::json own;             ///< A list or an object is empty here,
  std::vector<json_value> items;  ///< and has its contents here, in order and with any repeats.

  [[noreturn]] void fail(const std::string& problem) const {
    throw std::runtime_error("line " + std::to_string(line) + ": " + problem);
  }

  /// For a message.
  std::string text() const {
    if (own.is_structured()) return own.is_array() ? "a list" : "an object";
    return shown(own.is_string() ? own.get<std::string>() : own.dump());
  }

  /// A number, which may be in quotes, and there may have a decimal comma.
  std::optional<double> number() const {
    if (own.is_number()) return own.get<double>();
    if (!own.is_string()) return std::nullopt;
    const std::string_view digits = trimmed(own.get_ref<const std::string&>());
    if (const auto plain = plain_number(digits)) return plain;
    const auto by_point = spelled_number(digits, '.');
    const auto by_comma = spelled_number(digits, ',');
    if (by_point && by_comma && by_point != by_comma) {
      fail("the comma in " + text() + " may mark decimals or thousands; write it without one");
    }
    return by_point ? by_point : by_comma;
  }
};

namespace detail {

/// Hears nlohmann's parser, whose own tree would drop the lines and the repeated names.
class json_builder final : public nlohmann::json::json_sax_t {
 public:
  explicit json_builder(const std::string& text) : text_(text), stream_(text) {}

  json_value build() {
    nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, true, true);
    return std::move(open_.front().items.front());
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(nlohmann::json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(nlohmann::json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    name_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& token,
                   const nlohmann::json::exception& error) override {
    // The parser's message is "[its code] where - cause; last read: 'token'; expected this".
    std::string cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.erase(0, dash == std::string::npos ? cause.find(']') + 2 : dash + 3);
    if (const std::size_t at = cause.rfind('\'' + token + '\''); at != std::string::npos) {
      const std::size_t end_of_line = token.rfind("<U+000A>");
      const std::string last = token.substr(end_of_line == std::string::npos ? 0 : end_of_line + 8);
      cause.replace(at, token.size() + 2, shown(trimmed(last)));
    }
    here(nullptr).fail("it is not JSON: " + cause);
  }

 private:
  static constexpr std::size_t deepest = 64;

  /// The parser has read the value's last character, or the one after it.
  json_value here(nlohmann::json value) {
    const auto read =
        static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    json_value made{line_, std::exchange(name_, {}), {}, {}};
    made.own = std::move(value);
    return made;
  }

  bool add(nlohmann::json value) {
    open_.back().items.push_back(here(std::move(value)));
    return true;
  }

  bool open(nlohmann::json empty) {
    open_.push_back(here(std::move(empty)));
    if (open_.size() > deepest + 1) open_.back().fail("it nests more than 64 deep");
    return true;
  }

  bool close() {
    json_value finished = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(finished));
    return true;
  }

  std::string_view text_;
  std::istringstream stream_;
  std::vector<json_value> open_ = std::vector<json_value>(1);
  std::string name_;
  std::size_t counted_ = 0;
  std::int64_t line_ = 1;
};

/// Whether a line above the JSON is only words. One that has a member of an object is not.
inline bool is_title(std::string_view line) {
  line = trimmed(line);
  return !line.starts_with('{') && !line.starts_with("/*") && line != "[" &&
         !line.starts_with("[{") &&
         (line.starts_with("//") || line.find("\":") == std::string_view::npos);
}

}  // namespace detail

/// Returns `use(object)` for the JSON object in a file of up to 4 MiB. Any failure, `use`'s too, is
/// a `std::runtime_error` that starts with the path.
template <std::invocable<const json_value&> Use>
auto read_json(const std::filesystem::path& path, const Use& use) {
  text_lines lines(path, "UTF-8", "save the file as JSON in UTF-8");
  std::string text;
  bool begun = false;
  for (std::string line; lines.next(line); text += '\n') {
    begun = begun || !detail::is_title(line);
    if (begun) text += line;
    if (text.size() > std::size_t{4} << 20U) lines.fail("it is larger than 4 MiB");
  }
  if (!begun) lines.fail("it holds no JSON object: no line starts with {");
  try {
    const json_value whole = detail::json_builder(text).build();
    if (!whole.own.is_object()) whole.fail("expected an object, not " + whole.text());
    return use(whole);
  } catch (const std::runtime_error& error) {
    lines.fail(error.what());
  }
}

}  // namespace examples
