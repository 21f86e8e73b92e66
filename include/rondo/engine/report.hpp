#pragma once

// The words of errors that involve several ranks.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rondo/engine/call.hpp"

namespace rondo::detail {

/// "rank 3" or "ranks 0-2, 4-7", from ascending ranks. A long list is cut short.
inline std::string ranks_text(std::span<const int> ranks) {
  constexpr int most_ranges = 6;
  std::string list = ranks.size() == 1 ? "rank " : "ranks ";
  std::size_t first = 0;
  for (int range = 0; first < ranks.size() && range < most_ranges; ++range) {
    std::size_t end = first + 1;
    while (end < ranks.size() && ranks[end] == ranks[end - 1] + 1) ++end;
    list +=
        text(range > 0 ? ", " : "", ranks[first], end > first + 1 ? text("-", ranks[end - 1]) : "");
    first = end;
  }
  return first == ranks.size() ? list : text(list, " and ", ranks.size() - first, " more");
}

/// A user's text in quotes, on one line and of modest length.
inline std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 80;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    const bool continues_character = (code & 0xc0U) == 0x80U;
    if (result.size() > longest + (continues_character ? 3 : 0)) return result + "...\"";
    if (code < 0x20U || code == 0x7fU) {
      result += {'\\', 'x', digits[code >> 4U], digits[code & 0xfU]};
    } else {
      if (letter == '"' || letter == '\\') result += '\\';
      result += letter;
    }
  }
  return result + '"';
}

/// ` "name" at solver.cpp:88`
inline std::string label_text(const label& where) {
  const std::string_view path = where.where().file_name();
  return text(where.name().empty() ? "" : text(" ", in_quotes(where.name())), " at ",
              path.substr(path.find_last_of('/') + 1), ":", where.where().line());
}

inline std::string data_text(const collective& subject) {
  const call& said = subject.said;
  if (said.kind == operation::barrier) return {};
  if (subject.fault) return text(" of ", said.type.name());
  std::string shape = subject.rows < 0 ? "*" : text(subject.rows);
  for (const index extent : subject.row_shape) shape += text(", ", extent);
  std::string result = text(" of ", said.type.name(), "[", shape, "]");
  if (is_uneven(said.kind) && !has_private_counts(said.kind)) {
    const auto& parts =
        said.kind == operation::allgatherv ? subject.output_parts : subject.input_parts;
    result += " with counts";
    for (std::size_t i = 0; i < parts.size() && i < 12; ++i) {
      result += text(i > 0 ? ", " : " ", parts[i].count / std::max<index>(subject.row_size, 1));
    }
    if (parts.size() > 12) result += ", ...";
  }
  return result;
}

/// `allreduce(sum) of float32[17, 3] at solver.cpp:88`
inline std::string describe(const collective& subject) {
  const call& said = subject.said;
  std::string result{said.purpose};
  if (result.empty()) {
    result = traits_of(said.kind).name;
    if (said.reduction != fold::none) {
      const bool promised = said.reduction == fold::user && !said.ordered;
      result += text("(", promised ? "commutative " : "", name_of(said.reduction), ")");
    }
    result += data_text(subject);
  }
  if (traits_of(said.kind).root != at_root::neither) result += text(", root ", said.root);
  if (said.plan) result += text(" by ", said.plan->name);
  return result + label_text(said.where);
}

/// What each rank tells the others once a vote has failed.
struct statement {
  std::uint64_t hash = 0;
  bool bad_argument = false;
  std::array<char, 759> words{};

  statement() = default;
  explicit statement(const collective& subject)
      : hash{subject.own.hash}, bad_argument{subject.fault && !subject.fault.is_mismatch} {
    const std::string all =
        text(describe(subject), subject.fault ? ": " : "", subject.fault.reason);
    all.copy(words.data(), words.size() - 1);
  }
};

/// The error for a failed vote, which groups the ranks by what they said. `context` names the call.
inline std::exception_ptr verdict(std::span<const statement> statements, std::string_view context) {
  constexpr std::size_t most_groups = 6;
  const bool bad_argument = std::ranges::any_of(statements, &statement::bad_argument);
  std::vector<std::vector<int>> groups;
  std::size_t others = 0;
  for (int rank = 0; std::cmp_less(rank, statements.size()); ++rank) {
    const statement& own = statements[to_size(rank)];
    if (bad_argument && !own.bad_argument) continue;
    const auto group = std::ranges::find_if(groups, [&](const std::vector<int>& ranks) {
      const statement& theirs = statements[to_size(ranks.front())];
      return theirs.hash == own.hash && theirs.words == own.words;
    });
    if (group != groups.end()) {
      group->push_back(rank);
    } else if (groups.size() < most_groups) {
      groups.push_back({rank});
    } else {
      ++others;
    }
  }

  std::size_t width = 0;
  for (const auto& ranks : groups) width = std::max(width, ranks_text(ranks).size());
  std::string message = text(bad_argument ? "bad argument in " : "ranks disagree in ", context);
  for (const auto& ranks : groups) {
    std::string who = ranks_text(ranks) + ":";
    who.resize(width + 2, ' ');
    message += text("\n  ", who, statements[to_size(ranks.front())].words.data());
  }
  if (others > 0) message += text("\n  and ", others, " more ranks, with other calls");
  return bad_argument ? std::make_exception_ptr(argument_error{message})
                      : std::make_exception_ptr(mismatch_error{message});
}

}  // namespace rondo::detail
