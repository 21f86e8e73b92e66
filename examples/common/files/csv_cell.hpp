// What the text in a cell means: a name, a number, or nothing.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace examples {

/// Without the white space around it, which may be of the invisible kinds that come with pasting.
inline std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 6> spaces{" ", "\t", "\n", "\u00a0", "\u200b", "\ufeff"};
  const auto plain = [](char c) { return '!' <= c && c <= '~'; };
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    if (plain(text.front()) && plain(text.back())) break;
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// In quotes, short, and safe to print on a terminal.
inline std::string shown(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 40);
  while (length < text.size() && (text[length] & 0xc0) == 0x80) ++length;
  std::string start(text.substr(0, length));
  std::ranges::replace_if(start, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return '\'' + start + (length < text.size() ? "...'" : "'");
}

/// Whether a cell is empty, or has one of the usual words for "no number".
inline bool is_missing(std::string_view cell) {
  constexpr auto words = std::to_array<std::string_view>(
      {"", "?", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"});
  return std::ranges::find(words, cell) != words.end();
}

/// The number that all of `text` spells as a program would, NaN and infinity included.
inline std::optional<double> plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

namespace detail {

/// Undoes a spreadsheet's number format: "($5)", "5-" and "-5 €" all become "-5".
inline std::string unformatted(std::string_view text) {
  const auto strip = [&](std::string_view before, std::string_view after) {
    const std::size_t size = before.size() + after.size();
    if (text.size() <= size || !text.starts_with(before) || !text.ends_with(after)) return false;
    text = trimmed(text.substr(before.size(), text.size() - size));
    return true;
  };
  const bool negative = strip("(", ")") || strip("-", "") || strip("\u2212", "") || strip("", "-");
  const bool percent = strip("", "%");
  for (const std::string_view currency : {"$", "\u20ac", "\u00a3", "\u00a5"}) {
    if (strip(currency, "") || strip("", currency)) break;
  }
  return std::string(negative ? "-" : "").append(text).append(percent ? "e-2" : "");
}

}  // namespace detail

/// The number that `text` spells if `decimal` is the decimal mark. The other of point and comma, a
/// space or an apostrophe may divide the digits before it into threes.
inline std::optional<double> spelled_number(std::string_view text, char decimal) {
  std::string plain = detail::unformatted(text);
  const std::size_t first = plain.starts_with('-') || plain.starts_with('+') ? 1 : 0;
  const auto digits_end = [&](std::size_t from) {
    return std::min(plain.find_first_not_of("0123456789", from), plain.size());
  };
  const std::string_view other = decimal == '.' ? "," : ".";
  std::size_t end = digits_end(first);
  if (end > first && end <= first + 3 && plain[first] != '0') {
    for (const auto mark : std::to_array<std::string_view>({other, " ", "'", "\u00a0", "\u202f"})) {
      while (std::string_view(plain).substr(end).starts_with(mark) &&
             digits_end(end + mark.size()) == end + mark.size() + 3) {
        plain.erase(end, mark.size());
        end += 3;
      }
    }
  }
  if (plain.find(other) != std::string::npos) return std::nullopt;
  std::ranges::replace(plain, decimal, '.');
  return plain_number(plain);
}

/// Whether a cell is a number with either decimal mark.
inline bool is_number(std::string_view cell) {
  return plain_number(cell) || spelled_number(cell, '.') || spelled_number(cell, ',');
}

}  // namespace examples
