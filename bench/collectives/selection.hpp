// Turns names and sizes from the command line into work. A mistake throws `invalid_argument`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "collectives/call.hpp"
#include "collectives/settings.hpp"

namespace bench {

std::string names_in(const std::ranges::range auto& table) {
  std::string names;
  for (const auto& entry : table) (names += entry.name) += ", ";
  return names + "or all";
}

/// The entries of a table that a flag names.
template <std::ranges::range Table>
struct chosen {
  std::vector<const std::ranges::range_value_t<Table>*> entries;
  bool all;

  chosen(std::string_view flag, const std::vector<std::string>& names, const Table& table)
      : all{std::ranges::count(names, "all") > 0} {
    for (const std::string& name : names) {
      const auto matches = [&](const auto& entry) {
        if constexpr (requires { entry.alias; }) {
          if (name == entry.alias) return true;
        }
        return name == "all" || name == entry.name;
      };
      if (std::ranges::none_of(table, matches)) {
        refuse(flag, ": expected ", names_in(table), ", not '", name, "'");
      }
      for (const auto& entry : table) {
        if (matches(entry) && std::ranges::count(entries, &entry) == 0) entries.push_back(&entry);
      }
    }
  }
};

/// Sizes round down to whole elements for each part, but not to nothing. A window leaves out those
/// at which its output would pass 1 GiB.
inline std::vector<int> lengths_for(const collective_info& what, const type_info& type,
                                    const std::vector<std::int64_t>& sizes, int ranks) {
  if (what.kind == collective::barrier) return {0};
  const int rows = what.kind == collective::halo ? 2 : 1;
  const std::int64_t parts = what.has_parts ? ranks : rows;
  std::vector<int> lengths;
  for (const std::int64_t bytes : sizes) {
    if (what.kind == collective::window && bytes * window_messages > 1 << 30) continue;
    const bool is_empty = bytes == 0 && what.kind != collective::halo;  // A grid cannot be.
    const std::int64_t length = is_empty ? 0 : std::max(bytes / type.size / parts * parts, parts);
    if (length * output_factor(what.kind) > std::numeric_limits<int>::max()) {
      refuse(std::to_string(bytes), " bytes of ", type.name,
             " are more elements than MPI can count");
    }
    if (std::ranges::count(lengths, length) == 0) lengths.push_back(static_cast<int>(length));
  }
  return lengths;
}

struct wishes {
  std::vector<std::string> collectives{"allreduce"};
  std::vector<std::string> algorithms{"automatic"};
  std::vector<std::string> types{"float"};
  std::vector<std::string> reductions{"sum"};
  std::vector<std::string> forms{"blocking"};
  int stride = 2;
  std::vector<std::int64_t> sizes;
};

/// Adds a series for each type and reduction that the collective takes.
inline void add_series(std::vector<series>& work, series next, const wishes& asked, int ranks) {
  const chosen types{"--datatype", asked.types, element_types()};
  const chosen folds{"--op", asked.reductions, reductions};
  for (const type_info* type : types.entries) {
    next.type = type;
    next.lengths = lengths_for(*next.what, *type, asked.sizes, ranks);
    if (!next.what->reduces) {
      work.push_back(next);
      if (next.what->kind == collective::barrier) return;
      continue;
    }
    for (const reduction_info* reduction : folds.entries) {
      next.reduction = reduction;
      if (type->rondo_fold.at(static_cast<std::size_t>(reduction->kind))) {
        work.push_back(next);
      } else if (!types.all && !folds.all) {
        refuse(reduction->name, " is not defined on ", type->name);
      }
    }
  }
}

/// Why the benchmark lacks a call in its form, or nothing if it has it.
inline std::string why_not_measured(const series& one, bool in_place) {
  if (one.lengths.empty()) return "messages of more than 16M";
  if (one.how->kind == form::blocking && !one.what->is_pattern) return "";
  if (in_place) return "--in-place";
  if (!is_measured(one.how->kind, one.what->kind)) {
    std::string reason{one.what->name};
    reason += "; it has";
    for (const collective_info& each : collectives) {
      if (is_measured(one.how->kind, each.kind)) (reason += ' ') += each.name;
    }
    return reason;
  }
  const bool floats = one.what->kind == collective::barrier || one.type->name == "float";
  return floats && one.folding() == fold::sum ? "" : "anything but float and sum";
}

/// Each of the blocking calls in each form that is asked for.
inline std::vector<series> in_forms(const std::vector<series>& blocking, const wishes& asked,
                                    bool in_place) {
  const chosen ways{"--form", asked.forms, forms};
  const auto has_all = [](const auto& names) { return std::ranges::count(names, "all") > 0; };
  const bool skips =
      ways.all || has_all(asked.collectives) || has_all(asked.types) || has_all(asked.reductions);
  std::vector<series> work;
  for (const form_info* how : ways.entries) {
    for (series next : blocking) {
      next.how = how;
      if (how->kind == form::strided) next.stride = asked.stride;
      if (const std::string reason = why_not_measured(next, in_place); reason.empty()) {
        work.push_back(next);
      } else if (!skips) {
        const bool is_blocking = how->kind == form::blocking;
        refuse(is_blocking ? "--collective " : "--form ", is_blocking ? next.what->name : how->name,
               " is not measured with ", reason);
      }
    }
  }
  return work;
}

/// The type that `--against` names, which must take every series' reduction.
inline const type_info* select_other_type(const std::string& name,
                                          const std::vector<series>& work) {
  const chosen types{"--against", {name}, element_types()};
  if (types.all) refuse("--against takes one type, not all");
  const type_info* type = types.entries.front();
  for (const series& each : work) {
    if (!rondo_caller(*each.what, form::blocking, *type, each.reduction)) {
      refuse(each.reduction ? each.reduction->name : each.what->name, " is not defined on ",
             type->name);
    }
  }
  return type;
}

/// Every combination. One that does not exist is skipped if it came from `all`, and else an error.
inline std::vector<series> select_work(const wishes& asked, bool in_place, rondo::comm_ref comm) {
  const chosen kinds{"--collective", asked.collectives, collectives};
  const chosen methods{"--algorithm", asked.algorithms, algorithms};
  std::vector<series> work;
  for (const collective_info* what : kinds.entries) {
    if (in_place && !what->has_in_place_form) {
      if (kinds.all) continue;
      refuse(what->name, " has no in-place form");
    }
    for (const algorithm_info* algorithm : methods.entries) {
      if (serves(comm, *algorithm, what->kind)) {
        add_series(work, {what, algorithm, nullptr, nullptr, {}}, asked, comm.size());
      } else if (!kinds.all && !methods.all) {
        refuse(algorithm->name, " does not serve ", what->name,
               ": --algorithm all runs those that do");
      }
    }
  }
  work = in_forms(work, asked, in_place);
  if (work.empty()) refuse("these flags leave nothing to measure");
  return work;
}

}  // namespace bench
