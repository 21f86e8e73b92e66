// Turns a failure on some ranks into the same failure on all, so that none is left waiting.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <rondo/collectives.hpp>

namespace examples {

/// An error that every rank throws at the same point, with the same message.
struct shared_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Collective. Returns the root's text on every rank.
std::string text_from(rondo::communicator auto& comm, std::string text, int root) {
  auto length = text.size();
  rondo::broadcast(comm, length, root);
  text.resize(length);
  rondo::broadcast(comm, text, root);
  return text;
}

/// The ranks on which something could fail.
enum class tried_by : std::uint8_t { all, root };

/// Collective. If any rank has a failure, all throw `shared_error` with the lowest such rank's. It
/// names that rank if another has tried and succeeded.
void share_failure(rondo::communicator auto& comm, const std::optional<std::string>& failure,
                   tried_by who = tried_by::all) {
  const int failed = rondo::allreduce(comm, failure ? 1 : 0, rondo::sum);
  if (failed == 0) return;
  const int first = rondo::allreduce(comm, failure ? comm.rank() : comm.size(), rondo::min);
  const int tried = who == tried_by::all ? comm.size() : 1;
  const std::string where = failed < tried ? " (on rank " + std::to_string(first) + ")" : "";
  throw shared_error(text_from(comm, failure.value_or(""), first) + where);
}

namespace detail {

std::optional<std::string> failure_of(std::invocable auto work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return "not enough memory";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace detail

/// Collective. Runs `work` and returns its result. If it throws on any rank, all throw
/// `shared_error`. `work` may communicate, as within a smaller communicator, only if a rank that
/// throws leaves no other waiting for it.
template <std::invocable Work>
std::invoke_result_t<Work> together(rondo::communicator auto& comm, Work work,
                                    tried_by who = tried_by::all) {
  if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
    share_failure(comm, detail::failure_of(std::ref(work)), who);
  } else {
    std::optional<std::invoke_result_t<Work>> result;
    together(comm, [&] { result.emplace(work()); }, who);
    return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): a failure has thrown
  }
}

/// Collective. As `together`, but only rank 0 runs `work`. The others get an empty result.
template <std::invocable Work>
std::invoke_result_t<Work> on_root(rondo::communicator auto& comm, Work work) {
  const auto own_part = [&] { return comm.rank() == 0 ? work() : std::invoke_result_t<Work>{}; };
  return together(comm, own_part, tried_by::root);
}

/// Collective. Throws `shared_error` unless all ranks give the same description of their `subject`.
void require_same(rondo::communicator auto& comm, const std::string& subject,
                  const std::string& description) {
  const std::string expected = text_from(comm, description, 0);
  const int other =
      rondo::allreduce(comm, description == expected ? comm.size() : comm.rank(), rondo::min);
  if (other == comm.size()) return;
  throw shared_error("the ranks have different " + subject + ": rank 0 has " + expected +
                     "; rank " + std::to_string(other) + " has " +
                     text_from(comm, description, other));
}

}  // namespace examples
