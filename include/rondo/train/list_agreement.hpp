#pragma once

// Checks that all ranks have listed the same tensors, and says where they have not.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rondo/collective/agree.hpp"
#include "rondo/collective/allreduce.hpp"
#include "rondo/collective/broadcast.hpp"
#include "rondo/train/tensor_list.hpp"

namespace rondo::detail {

/// The root's strings, on every rank.
inline std::vector<std::string> strings_of_rank(const host_side& comm,
                                                const std::vector<std::string>& own, int root,
                                                const label& where) {
  std::vector<std::size_t> lengths;
  std::string letters;
  for (const std::string& each : own) {
    lengths.push_back(each.size());
    letters += each;
  }
  std::array sizes{lengths.size(), letters.size()};
  broadcast(comm, sizes, root, where);
  lengths.resize(sizes[0]);
  letters.resize(sizes[1]);
  broadcast(comm, lengths, root, where);
  broadcast(comm, letters, root, where);

  std::vector<std::string> strings(lengths.size());
  for (std::size_t i = 0, next = 0; i < lengths.size(); next += lengths[i++]) {
    strings[i] = letters.substr(next, lengths[i]);
  }
  return strings;
}

/// If any rank has found a difference from rank 0, all throw the first such rank's.
inline void throw_any_difference(const host_side& comm, std::string_view purpose,
                                 const std::string& difference, const label& where) {
  const int first = allreduce(comm, difference.empty() ? comm.size() : comm.rank(), min, where);
  if (first == comm.size()) return;
  throw mismatch_error{text("ranks disagree in ", purpose, label_text(where), ": ",
                            strings_of_rank(comm, {difference}, first, where).front())};
}

inline std::string contrast(std::string_view subject, std::string_view on_first,
                            std::string_view here, int rank) {
  if (on_first == here) return {};
  return text(subject, " is ", on_first, " on rank 0, but ", here, " on rank ", rank);
}

/// Whether ranks must agree on each tensor's first extent.
enum class first_extents : std::uint8_t { agree, vary };

template <memory_space Space>
std::span<const index> agreed_shape(const tensor_list<Space>& list, std::size_t i,
                                    first_extents rows) {
  return list.shape(i).subspan(rows == first_extents::vary ? 1 : 0);
}

template <memory_space Space>
std::vector<std::string> describe_entries(const tensor_list<Space>& list,
                                          first_extents rows = first_extents::agree) {
  std::vector<std::string> entries(list.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i] = text(rows == first_extents::vary ? "rows of " : "", list.type(i).name(),
                      to_text(detail::agreed_shape(list, i, rows)));
  }
  return entries;
}

inline void explain_lists(const host_side& comm, std::string_view purpose,
                          std::vector<std::string> own, const label& where) {
  std::vector<std::string> first = strings_of_rank(comm, own, 0, where);
  const std::size_t count = std::max(first.size(), own.size());
  first.resize(count, "missing");
  own.resize(count, "missing");
  std::string difference;
  for (std::size_t i = 0; i < count && difference.empty(); ++i) {
    difference = contrast(text("entry ", i), first[i], own[i], comm.rank());
  }
  throw_any_difference(comm, purpose, difference, where);
}

/// Collective. Unless something is wrong, only hashes travel.
template <memory_space Space>
void agree_on_list(const host_side& comm, std::string_view purpose, const tensor_list<Space>& list,
                   const label& where, first_extents rows = first_extents::agree) {
  rondo::agree(comm, purpose, list.complaint(), where);
  std::uint64_t hash = list.size();
  for (std::size_t i = 0; i < list.size(); ++i) {
    hash = mix(hash, mix(mix(list.type(i).code(), list.shape(i).size()),
                         detail::agreed_shape(list, i, rows)));
  }
  std::array extremes{hash, ~hash};
  rondo::allreduce(comm, extremes, max, where);
  if (extremes[0] == ~extremes[1]) return;
  explain_lists(comm, purpose, detail::describe_entries(list, rows), where);
}

}  // namespace rondo::detail
