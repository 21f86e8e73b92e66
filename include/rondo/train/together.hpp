#pragma once

// Turns what goes wrong on some ranks into the same error on all, so that none is left waiting.

#include <algorithm>
#include <array>
#include <concepts>
#include <exception>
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

/// Collective.
inline std::string text_from(const host_side& comm, std::string letters, int root,
                             const label& where) {
  std::size_t length = letters.size();
  rondo::broadcast(comm, length, root, where);
  letters.resize(length);
  rondo::broadcast(comm, letters, root, where);
  return letters;
}

/// Collective. If any rank has a `failure`, all throw the lowest such rank's.
template <std::derived_from<error> Error>
void share_failure(const host_side& comm, const std::string& failure, const label& where) {
  std::array<int, 2> lowest{comm.size(), comm.size()};  // That failed, and that did not.
  lowest[failure.empty() ? 1 : 0] = comm.rank();
  rondo::allreduce(comm, lowest, rondo::min, where);
  if (lowest[0] == comm.size()) return;
  throw Error{text(text_from(comm, failure, lowest[0], where),
                   lowest[1] < comm.size() ? text(" (on rank ", lowest[0], ")") : "")};
}

/// Collective. Runs `work`, which must not communicate. If it throws on any rank, all throw
/// `Error`.
template <std::derived_from<error> Error, std::invocable Work>
void together(const host_side& comm, const label& where, const Work& work) {
  detail::share_failure<Error>(comm, detail::failure_of(work), where);
}

/// Collective. Unless the ranks' sorted lists are equal, all throw `mismatch_error` with an entry
/// that sets them apart.
inline void require_same_list(const host_side& comm, std::string_view subject,
                              const std::vector<std::string>& own, const label& where) {
  std::string packed;
  for (const std::string& each : own) put_field(packed, each);
  packed = text_from(comm, packed, 0, where);
  std::vector<std::string> first;
  for (field_reader fields{packed}; !fields.done();) first.push_back(fields.name());

  std::string failure;
  if (own != first) {
    const auto [mine, theirs] = std::ranges::mismatch(own, first);
    const bool extra = theirs == first.end() || (mine != own.end() && *mine < *theirs);
    failure = text("ranks disagree on ", subject, label_text(where), ": unlike rank 0, this rank ",
                   extra ? "has " : "lacks ", in_quotes(extra ? *mine : *theirs));
  }
  share_failure<mismatch_error>(comm, failure, where);
}

}  // namespace rondo::detail
