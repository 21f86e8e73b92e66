#include "together.hpp"

#include <exception>
#include <new>

namespace examples {

std::string text_from(rondo::comm_ref comm, std::string text, int root) {
  rondo::broadcast(comm, rondo::resize_to_fit(text), root);
  return text;
}

void share_failure(rondo::comm_ref comm, const std::optional<std::string>& failure, tried_by who) {
  const int failed = rondo::allreduce(comm, failure ? 1 : 0, rondo::sum);
  if (failed == 0) return;
  const int first = rondo::allreduce(comm, failure ? comm.rank() : comm.size(), rondo::min);
  const int tried = who == tried_by::all ? comm.size() : 1;
  const std::string where = failed < tried ? " (on rank " + std::to_string(first) + ")" : "";
  throw shared_error(text_from(comm, failure.value_or(""), first) + where);
}

std::optional<std::string> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return "not enough memory";
  } catch (const std::exception& error) {
    return error.what();
  }
}

void require_same(rondo::comm_ref comm, const std::string& subject,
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
