#pragma once

// Turns what goes wrong on some ranks into the same error on all, so that none is left waiting.

#include <algorithm>
#include <array>
#include <concepts>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rondo/collective/allreduce.hpp"
#include "rondo/collective/broadcast.hpp"
#include "rondo/core/words.hpp"
#include "rondo/train/file_fields.hpp"

namespace rondo::train {

/// A file or folder could not be read or written, is damaged, or does not fit. Every rank in the
/// call gets this error, and the communicator stays usable.
class [[gnu::visibility("default")]] file_error : public error {
 public:
  using error::error;
};

}  // namespace rondo::train

namespace rondo::detail {

/// Runs `work`, and returns why it failed, or nothing.
template <std::invocable Work>
std::string failure_of(const Work& work) {
  try {
    work();
    return {};
  } catch (const std::exception& failure) {
    return std::string{cause_of(failure)};
  }
}

/// Collective. The root's letters, on every rank.
inline std::string text_from(const host_side& comm, std::string letters, int root,
                             const label& where) {
  std::size_t length = letters.size();
  rondo::broadcast(comm, length, root, where);
  letters.resize(length);
  rondo::broadcast(comm, letters, root, where);
  return letters;
}

/// Collective. The same, for a list.
inline std::vector<std::string> texts_from(const host_side& comm,
                                           const std::vector<std::string>& own, int root,
                                           const label& where) {
  std::string packed;
  for (const std::string& each : own) put_field(packed, each);
  packed = text_from(comm, packed, root, where);
  std::vector<std::string> texts;
  for (field_reader fields{packed}; !fields.done();) texts.push_back(fields.name());
  return texts;
}

struct shared_failure {
  std::string cause;
  std::string place;  ///< Such as " (on rank 2)", or nothing if every rank has failed.
};

/// Collective. The lowest rank's `failure`, if any rank has one.
inline std::optional<shared_failure> first_failure(const host_side& comm,
                                                   const std::string& failure, const label& where) {
  std::array<int, 2> lowest{comm.size(), comm.size()};  // That failed, and that did not.
  lowest[failure.empty() ? 1 : 0] = comm.rank();
  rondo::allreduce(comm, lowest, rondo::min, where);
  if (lowest[0] == comm.size()) return std::nullopt;
  return shared_failure{text_from(comm, failure, lowest[0], where),
                        lowest[1] < comm.size() ? text(" (on rank ", lowest[0], ")") : ""};
}

/// Collective. If any rank has found a difference from rank 0, all throw the lowest such rank's.
inline void share_difference(const host_side& comm, std::string_view subject,
                             const std::string& difference, const label& where) {
  if (const auto first = first_failure(comm, difference, where))
    throw mismatch_error{text("ranks disagree ", subject, label_text(where), ": ", first->cause)};
}

/// Collective. Runs `work`, which must not communicate. If it throws on any rank, all throw
/// `Error`.
template <std::derived_from<error> Error, std::invocable Work>
void together(const host_side& comm, const label& where, const Work& work) {
  if (const auto first = detail::first_failure(comm, detail::failure_of(work), where))
    throw Error{text(first->cause, first->place)};
}

/// Collective. Unless the ranks' sorted lists are equal, all throw `mismatch_error` with an entry
/// that sets them apart.
inline void require_same_list(const host_side& comm, std::string_view subject,
                              const std::vector<std::string>& own, const label& where) {
  const std::vector<std::string> first = texts_from(comm, own, 0, where);
  std::string difference;
  if (own != first) {
    const auto [mine, theirs] = std::ranges::mismatch(own, first);
    const bool extra = theirs == first.end() || (mine != own.end() && *mine < *theirs);
    difference = text("unlike rank 0, rank ", comm.rank(), extra ? " has " : " lacks ",
                      in_quotes(extra ? *mine : *theirs));
  }
  share_difference(comm, text("on ", subject), difference, where);
}

}  // namespace rondo::detail
