// Gathers NCCL's calls into groups, connects what they need, and starts them. A lone call is a
// group of one.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "member.hpp"

namespace standin::detail {
namespace {

/// One communicator's share of a group.
struct part {
  member* self;
  std::vector<operation> operations{};
  std::vector<cudaStream_t> streams{};
  std::function<bool()> rest{};
};

struct open_group {
  int depth = 0;
  ncclResult_t error = ncclSuccess;
  std::vector<part> parts;
};

struct last_error {
  std::string text;
};

struct open_calls {
  int count = 0;
};

// It runs after static destructors, by when CUDA has shut down.
[[gnu::destructor(200)]] void fail_on_open_calls() {
  const entry lock;
  if (per_process<open_calls>().count == 0) return;
  std::fputs("stand-in: the process exits while a thread is in a call of NCCL's\n", stderr);
  std::_Exit(EXIT_FAILURE);
}

/// As bits, the peers and the algorithms that some operations need.
struct connections {
  unsigned sends = 0;
  unsigned receives = 0;
  unsigned algorithms = 0;

  connections(const member& self, const std::vector<operation>& group) {
    for (const operation& work : group) add(work.call, self.rank, (1U << self.size) - 1);
  }

  void add(const signature& call, int rank, unsigned all) {
    constexpr unsigned ring = 1;
    constexpr unsigned tree = 2;
    const unsigned root = 1U << call.root;
    switch (call.kind) {
      case verb::send: sends |= root; break;
      case verb::receive: receives |= root; break;
      case verb::all_to_all: sends = receives = all; break;
      case verb::gather: rank == call.root ? receives |= all : sends |= root; break;
      case verb::scatter: rank == call.root ? sends |= all : receives |= root; break;
      case verb::all_reduce: algorithms |= call.block_bytes() < 65536 ? tree : ring; break;
      default: algorithms |= ring;
    }
  }

  /// Asks for them, and says whether every peer has asked for its end.
  bool are_made(member& self) const {
    seat& own = self.own_seat();
    if (((sends & ~own.sends) | (receives & ~own.receives) | (algorithms & ~own.algorithms)) != 0) {
      own.sends |= sends;
      own.receives |= receives;
      own.algorithms |= algorithms;
      ring_all(self);
    }
    listen(self);
    for (int peer = 0; peer < self.size; ++peer) {
      const seat& theirs = self.shared->seats[peer];
      const unsigned lacking = (sends >> peer & ~theirs.receives >> self.rank & 1) |
                               (receives >> peer & ~theirs.sends >> self.rank & 1) |
                               (algorithms & ~theirs.algorithms);
      if (peer != self.rank && lacking != 0) return false;
    }
    return true;
  }
};

part& part_of(member& self) {
  self.user = std::this_thread::get_id();
  auto& parts = per_thread<open_group>().parts;
  const auto found =
      std::find_if(parts.begin(), parts.end(), [&](const part& p) { return p.self == &self; });
  return found != parts.end() ? *found : parts.emplace_back(part{&self});
}

/// A group on several streams waits for them all, and holds them all up.
void launch_part(const part& share, const std::vector<std::shared_ptr<stream>>& streams) {
  stream& first = *streams.front();
  const auto others = std::span(streams).subspan(1);
  for (const auto& other : others) wait_for(first, mark_of(*other));
  submit(first, [self = share.self, operations = share.operations,
                 token = share.self->graph_token](stream& on) {
    if (!self->shared) refuse(cudaErrorInvalidValue, "its communicator no longer exists");
    enqueue_group(*self, on, operations);
  });
  for (const auto& other : others) wait_for(*other, mark_of(first));
}

std::function<bool()> launcher(part share) {
  check_group(share.operations, share.self->rank);
  std::vector<std::shared_ptr<stream>> streams;
  for (cudaStream_t handle : share.streams) {
    const int device = std::exchange(current_device, share.self->device);
    streams.push_back(find_stream(handle).shared_from_this());
    current_device = device;
  }
  return [share = std::move(share), streams = std::move(streams)] {
    if (!connections(*share.self, share.operations).are_made(*share.self)) return false;
    launch_part(share, streams);
    return true;
  };
}

std::vector<part> take_parts() {
  std::vector<part> parts = std::exchange(per_thread<open_group>().parts, {});
  for (const part& share : parts) share.self->user = {};
  return parts;
}

ncclResult_t start_group(std::vector<part> parts) {
  for (part& share : parts) {
    if (!share.operations.empty()) share.rest = launcher(share);
  }
  for (part& share : parts) {
    share.self->pending = std::move(share.rest);
    share.self->was_polled = false;
  }
  const auto blocks = [](const part& share) { return share.self->blocking; };
  if (!std::all_of(parts.begin(), parts.end(), blocks)) {
    thread_local const auto job = std::make_shared<int>();
    for (const part& share : parts) {
      if (!share.operations.empty()) share.self->group_job = job;
    }
    return ncclInProgress;
  }
  wait_until([&] {
    bool settled = true;
    for (const part& share : parts) settled &= settle(*share.self);
    return settled;
  });
  for (const part& share : parts) {
    const member& self = *share.self;
    if (self.error != ncclSuccess && !self.revoked) decline(self.error, self.error_text);
    if (share.operations.empty()) continue;
    if (self.halted()) decline(ncclSystemError, "another thread has ended the communicator");
    ++per_thread<counts>().direct_launches;
  }
  return ncclSuccess;
}

ncclResult_t start_unless_grouped() {
  return per_thread<open_group>().depth > 0 ? ncclSuccess : start_group(take_parts());
}

ncclResult_t run_call(std::string_view function, call_body body) {
  auto& calls = device_counts().calls;
  auto counter = calls.find(function);
  if (counter == calls.end()) counter = calls.emplace(function, 0).first;
  ++counter->second;
  try {
    admit(function);
    return body();
  } catch (const refusal& reason) {
    record(function, reason);
    last_error_text() = reason.why;
    if (!reason.from_cuda) return static_cast<ncclResult_t>(reason.code);
    return reason.code == cudaErrorInvalidValue ? ncclInvalidArgument : ncclUnhandledCudaError;
  }
}

}  // namespace

ncclResult_t issue(const signature& call, const void* from, void* to, ncclComm_t comm,
                   cudaStream_t on) {
  return nccl_call(name_of(call.kind), [&] {
    member& self = find_ready_member(comm);
    if (self.revoked) decline(ncclInvalidUsage, "the communicator was revoked");
    if (self.finalized) refuse(ncclInvalidUsage, "the communicator was finalized");
    if (self.device != current_device) {
      refuse(ncclInvalidUsage, "the communicator is on device ", self.device,
             ", but the current device is ", current_device);
    }
    find_local_stream(on);
    operation work = make_operation(call, from, to, self.rank, self.size);
    work.registration = registration_of(self, work);
    if (call.is_collective() && call.count == 0) return ncclSuccess;
    part& share = part_of(self);
    share.operations.push_back(work);
    if (std::count(share.streams.begin(), share.streams.end(), on) == 0)
      share.streams.push_back(on);
    counts& total = device_counts();
    total.bytes_sent += bytes_sent(call, self.rank, self.size);
    for (int peer = 0; peer < self.size; ++peer) {
      const bool is_receiver =
          call.kind == verb::all_to_all || (call.kind == verb::send && peer == call.root);
      if (is_receiver && peer != self.rank)
        total.bytes_to.at(static_cast<size_t>(peer)) += call.block_bytes();
    }
    return start_unless_grouped();
  });
}

std::string& last_error_text() { return per_thread<last_error>().text; }

ncclResult_t nccl_call(std::string_view function, call_body body) {
  const entry lock;
  ++per_process<open_calls>().count;
  const ncclResult_t result = run_call(function, body);
  --per_process<open_calls>().count;
  open_group& open = per_thread<open_group>();
  if (open.depth > 0 && open.error == ncclSuccess) open.error = result;
  return result;
}

ncclResult_t finish_with(member& self, std::function<bool()> rest) {
  part_of(self).rest = std::move(rest);
  return start_unless_grouped();
}

}  // namespace standin::detail

using namespace standin::detail;

// As in NCCL, a program may replace these, and reach them by their other names.
[[gnu::weak]] ncclResult_t ncclGroupStart() { return pncclGroupStart(); }
[[gnu::weak]] ncclResult_t ncclGroupEnd() { return pncclGroupEnd(); }
[[gnu::weak]] ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t* estimate) {
  return pncclGroupSimulateEnd(estimate);
}

ncclResult_t pncclGroupStart() {
  return nccl_call("ncclGroupStart", [] {
    ++per_thread<open_group>().depth;
    return ncclSuccess;
  });
}

// Even when it fails it closes the group, and then nothing in the group runs.
ncclResult_t pncclGroupEnd() {
  const entry lock;
  open_group& open = per_thread<open_group>();
  const int depth = std::exchange(open.depth, std::max(open.depth - 1, 0));
  std::vector<part> parts = depth == 1 ? take_parts() : std::vector<part>();
  const ncclResult_t error = depth == 1 ? std::exchange(open.error, ncclSuccess) : ncclSuccess;
  if (depth == 1) ++device_counts().groups;
  return run_call("ncclGroupEnd", [&] {
    if (depth == 0) refuse(ncclInvalidUsage, "no group is open");
    return error != ncclSuccess ? error : start_group(std::move(parts));
  });
}

// It closes the group as if that were empty, and estimates nothing.
ncclResult_t pncclGroupSimulateEnd(ncclSimInfo_t* /*estimate*/) {
  if (const entry lock; per_thread<open_group>().depth == 1) take_parts();
  return pncclGroupEnd();
}
