// The life of an NCCL communicator, from its id to its end.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "member.hpp"

namespace standin::detail {
namespace {

/// It keeps those that are gone, to which streams and graphs may still point.
using members = registry<ncclComm_t, member>;

constexpr std::string_view id_prefix = "/nccl-standin-";

member* find_any_member(ncclComm_t comm) {
  auto& all = per_process<members>().objects;
  const auto found = all.find(comm);
  return found == all.end() ? nullptr : &found->second;
}

member& find_member(ncclComm_t comm) {
  member* self = find_any_member(comm);
  if (!self) refuse(ncclInvalidArgument, "the communicator was never created");
  if (!self->shared) {
    refuse(ncclInvalidArgument, "the communicator was ", self->aborted ? "aborted" : "destroyed");
  }
  return *self;
}

segment* map_segment(const std::string& name) {
  const int file = shm_open(name.c_str(), O_RDWR | O_CREAT, 0600);
  if (file < 0) decline(ncclSystemError, "cannot open the shared memory ", name);
  void* start = MAP_FAILED;
  if (ftruncate(file, sizeof(segment)) == 0) {
    start = mmap(nullptr, sizeof(segment), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  close(file);
  if (start == MAP_FAILED) decline(ncclSystemError, "cannot map the shared memory ", name);
  return static_cast<segment*>(start);
}

void take_seat(member& self) {
  seat& own = self.own_seat();
  if (own.claimed.exchange(true)) return raise_fault(self, text("two ranks are ", self.rank));
  const char* host = std::getenv("NCCL_HOSTID");  // NOLINT(concurrency-mt-unsafe): only read.
  own.size = self.size;
  own.device = self.device;
  own.process = getpid();
  own.host = std::hash<std::string_view>{}(host ? host : "");
  own.arrived = true;
  ring_all(self);
}

/// Whether every rank has set the flag. Until then, whoever sets one rings this rank's bell.
bool all_have(member& self, std::atomic<bool> seat::* flag) {
  self.own_seat().bell = 1;
  awaited_bell = &self.own_seat().bell;
  for (int peer = 0; peer < self.size; ++peer) {
    if (!(self.shared->seats[peer].*flag)) return false;
  }
  return true;
}

bool meet_peers(member& self) {
  for (const seat& peer : self.shared->seats.items) {
    if (peer.arrived && peer.size != self.size) raise_fault(self, "ranks disagree on their number");
  }
  if (!all_have(self, &seat::arrived)) return false;
  shm_unlink(self.name.c_str());
  for (int a = 0; a < self.size; ++a) {
    for (int b = 0; b < a; ++b) {
      const seat& one = self.shared->seats[a];
      const seat& other = self.shared->seats[b];
      if (one.device == other.device && (one.process == other.process || one.host == other.host)) {
        decline(ncclInvalidUsage, "Duplicate GPU detected : rank ", b, " and rank ", a,
                " both on CUDA device ", one.device);
      }
    }
  }
  return true;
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

void dispose(member& self) {
  check_no_graphs(self);
  leave(self);
  shm_unlink(self.name.c_str());
  munmap(std::exchange(self.shared, nullptr), sizeof(segment));
  self.pending = nullptr;
  std::erase(per_process<live_members>(), &self);
  --per_process<resources>().communicators;
}

ncclResult_t initialize(ncclComm_t* comm, int size, const ncclUniqueId& id, int rank,
                        bool blocking) {
  *comm = nullptr;
  const std::string name(id.internal, strnlen(id.internal, sizeof id.internal));
  if (device_count() == 0) decline(cudaErrorNoDevice, cudaGetErrorString(cudaErrorNoDevice));
  if (!name.starts_with(id_prefix)) refuse(ncclInvalidArgument, "not an id from ncclGetUniqueId");
  if (rank < 0 || rank >= size) refuse(ncclInvalidArgument, "invalid rank ", rank, " of ", size);
  if (size > most_ranks) refuse(ncclInvalidArgument, "the stand-in allows ", most_ranks, " ranks");
  *comm =
      per_process<members>().add({name, rank, size, current_device, blocking, map_segment(name)});
  member& self = find_member(*comm);
  per_process<live_members>().push_back(&self);
  ++per_process<resources>().communicators;
  take_seat(self);
  try {
    return finish_with(self, [&self] { return meet_peers(self); });
  } catch (const refusal&) {
    if (self.shared) dispose(self);
    *comm = nullptr;
    throw;
  }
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
  return self;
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

ncclResult_t ncclGetVersion(int* version) {
  return nccl_call(__func__, [&] {
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
  });
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return nccl_call(__func__, [&] {
    static unsigned serial = 0;
    *id = {};
    text(id_prefix, getpid(), '-', ++serial, '-', steady_clock::now().time_since_epoch().count())
        .copy(id->internal, sizeof id->internal - 1);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  return nccl_call(__func__, [&] { return initialize(comm, size, id, rank, true); });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  return nccl_call(__func__, [&] {
    constexpr ncclConfig_t usual = NCCL_CONFIG_INITIALIZER;
    if (config && config->magic != usual.magic) {
      refuse(ncclInvalidArgument, "the config did not start as NCCL_CONFIG_INITIALIZER");
    }
    return initialize(comm, size, id, rank, !config || config->blocking != 0);
  });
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
