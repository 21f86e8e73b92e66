// The state of an NCCL communicator, and its end.

#include <sys/mman.h>

#include <array>

#include "member.hpp"

namespace standin::detail {
namespace {

/// It keeps those that are gone, to which streams and graphs may still point.
using members = registry<ncclComm_t, member>;

member* find_any_member(ncclComm_t comm) {
  auto& all = per_process<members>().objects;
  const auto found = all.find(comm);
  return found == all.end() ? nullptr : &found->second;
}

bool drain(member& self) {
  return self.unfinished.empty() || advance(point(self.unfinished.back()));
}

void leave(member& self) {
  self.own_seat().blocked = 0;
  self.own_seat().left = true;
  ring_all(self);
}

void check_no_graphs(const member& self) {
  if (self.graph_token.use_count() == 1) return;
  record_violation("a communicator ends before a graph that captured it: NCCL would hang");
}

// A process may end while it still waits for its peers.
[[gnu::destructor]] void unlink_segments() {
  const entry lock;
  for (const member* self : per_process<live_members>()) shm_unlink(self->name.c_str());
}

ncclResult_t get(const char* function, ncclComm_t comm, int member::* field, int* value) {
  return nccl_call(function, [&] {
    *value = find_ready_member(comm).*field;
    return ncclSuccess;
  });
}

}  // namespace

ncclComm_t add_member(member made) {
  ncclComm_t comm = per_process<members>().add(std::move(made));
  per_process<live_members>().push_back(&find_member(comm));
  ++per_process<resources>().communicators;
  return comm;
}

member& find_member(ncclComm_t comm) {
  member* self = find_any_member(comm);
  if (!self) refuse(ncclInvalidArgument, "the communicator was never created");
  if (!self->shared) {
    refuse(ncclInvalidArgument, "the communicator was ", self->aborted ? "aborted" : "destroyed");
  }
  return *self;
}

void dispose(member& self) {
  check_no_graphs(self);
  leave(self);
  shm_unlink(self.name.c_str());
  munmap(std::exchange(self.shared, nullptr), sizeof(segment));
  self.pending = nullptr;
  std::erase(per_process<live_members>(), &self);
  --per_process<resources>().communicators;
}

bool all_have(member& self, std::atomic<bool> seat::* flag) {
  listen(self);
  for (int peer = 0; peer < self.size; ++peer) {
    if (!(self.shared->seats[peer].*flag)) return false;
  }
  return true;
}

member& find_ready_member(ncclComm_t comm) {
  member& self = find_member(comm);
  if (self.user != std::thread::id() && self.user != std::this_thread::get_id()) {
    refuse(ncclInvalidUsage, "two threads use the communicator at once");
  }
  if (self.error != ncclSuccess && !self.revoked) decline(self.error, self.error_text);
  if (self.pending) {
    refuse(ncclInvalidArgument,
           "the previous call is still in progress: poll ncclCommGetAsyncError");
  }
  if (const auto job = std::exchange(self.group_job, std::nullopt); job && job->expired()) {
    refuse(ncclInternalError, "the thread that holds the previous group's state has ended");
  }
  return self;
}

void listen(member& self) {
  self.own_seat().bell = 1;
  awaited_bell = &self.own_seat().bell;
}

void fail(member& self, ncclResult_t error, const std::string& why) {
  if (self.error != ncclSuccess) return;
  self.error = error;
  self.error_text = why;
}

bool settle(member& self) {
  try {
    if (self.pending && (has_failed(self) || self.pending())) self.pending = nullptr;
  } catch (const refusal& reason) {
    record("NCCL", reason);
    const auto code =
        static_cast<ncclResult_t>(reason.from_cuda ? ncclUnhandledCudaError : reason.code);
    fail(self, code, reason.why);
    self.pending = nullptr;
  }
  return !self.pending;
}

}  // namespace standin::detail

using namespace standin::detail;

void standin::inject_async_error(ncclComm_t comm, int result, const std::string& text) {
  const entry lock;
  member* self = find_any_member(comm);
  if (!self || !self->shared) return record_violation("inject_async_error: no such communicator");
  fail(*self, static_cast<ncclResult_t>(result), text);
}

void standin::accept_connections(ncclComm_t comm) {
  const entry lock;
  seat& own = find_member(comm).own_seat();
  own.sends = own.receives = own.algorithms = ~0U;
}

void standin::time_out_connections() {
  const entry lock;
  for (member* self : per_process<live_members>()) {
    if (self->pending) fail(*self, ncclRemoteError, "connection timed out");
  }
}

bool standin::was_aborted(ncclComm_t comm) {
  const entry lock;
  const member* self = find_any_member(comm);
  return self && self->aborted;
}

bool standin::was_revoked(ncclComm_t comm) {
  const entry lock;
  const member* self = find_any_member(comm);
  return self && self->revoked;
}

const char* ncclGetErrorString(ncclResult_t result) {
  constexpr std::array words{"no error",
                             "unhandled cuda error",
                             "unhandled system error",
                             "internal error",
                             "invalid argument",
                             "invalid usage",
                             "remote process exited or there was a network error",
                             "NCCL operation in progress"};
  return result < words.size() ? words[result] : "unknown result code";
}

const char* ncclGetLastError(ncclComm_t comm) {
  const entry lock;
  const member* self = find_any_member(comm);
  return (self && self->error != ncclSuccess ? self->error_text : last_error_text()).c_str();
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return nccl_call(__func__, [&] {
    member& self = find_member(comm);
    if (std::exchange(self.was_polled, true) || has_failed(self)) settle(self);
    *state = self.pending ? ncclInProgress : ncclSuccess;
    if (has_failed(self)) {
      *state = self.error;
      last_error_text() = self.error_text;
    }
    return ncclSuccess;
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return nccl_call(__func__, [&] {
    if (!comm) return ncclSuccess;
    member& self = find_ready_member(comm);
    if (self.finalized || self.revoked) refuse(ncclInvalidArgument, "already finalized or revoked");
    check_no_graphs(self);
    self.finalized = true;
    return finish_with(self, [&self] {
      if (!drain(self)) return false;
      if (!self.own_seat().left) leave(self);
      return all_have(self, &seat::left);
    });
  });
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  return nccl_call(__func__, [&] {
    if (!comm) return ncclSuccess;
    member& self = find_member(comm);
    if (flags != NCCL_REVOKE_DEFAULT) refuse(ncclInvalidArgument, "unknown flags ", flags);
    if (self.finalized || self.revoked) refuse(ncclInvalidArgument, "already finalized or revoked");
    self.revoked = true;
    leave(self);
    return finish_with(self, [] { return true; });
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return nccl_call(__func__, [&] {
    if (!comm) return ncclSuccess;
    member& self = find_ready_member(comm);
    wait_until([&] { return self.halted() || drain(self) || has_failed(self); });
    const auto end =
        steady_clock::now() + std::chrono::seconds(variable("STANDIN_DESTROY_SECONDS", 0));
    wait_until([&] { return steady_clock::now() >= end; });
    dispose(find_ready_member(comm));
    return ncclSuccess;
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return nccl_call(__func__, [&] {
    if (!comm) return ncclSuccess;
    member& self = find_member(comm);
    self.aborted = true;
    wait_until([&] { return self.graph_token.use_count() == 1; });  // As NCCL does.
    dispose(self);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommCount(ncclComm_t comm, int* size) {
  return get(__func__, comm, &member::size, size);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return get(__func__, comm, &member::rank, rank);
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) {
  return get(__func__, comm, &member::device, device);
}
