// Gathers NCCL's calls into groups, and starts them. A lone call is a group of one.

#include <algorithm>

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
  if (!std::all_of(parts.begin(), parts.end(), blocks)) return ncclInProgress;
  wait_until([&] {
    bool settled = true;
    for (const part& share : parts) settled &= settle(*share.self);
    return settled;
  });
  for (const part& share : parts) {
    const member& self = *share.self;
    if (self.error != ncclSuccess && !self.revoked) decline(self.error, self.error_text);
  }
  return ncclSuccess;
}

ncclResult_t start_unless_grouped() {
  return per_thread<open_group>().depth > 0 ? ncclSuccess : start_group(take_parts());
}

ncclResult_t run_call(std::string_view function, call_body body) {
  auto& calls = per_thread<counts>().calls;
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
    const operation work = make_operation(call, from, to, self.rank, self.size);
    if (call.is_collective() && call.count == 0) return ncclSuccess;
    part& share = part_of(self);
    share.operations.push_back(work);
    if (std::count(share.streams.begin(), share.streams.end(), on) == 0)
      share.streams.push_back(on);
    per_thread<counts>().bytes_sent += bytes_sent(call, self.rank, self.size);
    return start_unless_grouped();
  });
}

std::string& last_error_text() { return per_thread<last_error>().text; }

ncclResult_t nccl_call(std::string_view function, call_body body) {
  const entry lock;
  const ncclResult_t result = run_call(function, body);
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

ncclResult_t ncclGroupStart() {
  return nccl_call(__func__, [] {
    ++per_thread<open_group>().depth;
    return ncclSuccess;
  });
}

// Even when it fails it closes the group, and then nothing in the group runs.
ncclResult_t ncclGroupEnd() {
  const entry lock;
  open_group& open = per_thread<open_group>();
  const int depth = std::exchange(open.depth, std::max(open.depth - 1, 0));
  std::vector<part> parts = depth == 1 ? take_parts() : std::vector<part>();
  const ncclResult_t error = depth == 1 ? std::exchange(open.error, ncclSuccess) : ncclSuccess;
  if (depth == 1) ++per_thread<standin::counts>().groups;
  return run_call(__func__, [&] {
    if (depth == 0) refuse(ncclInvalidUsage, "no group is open");
    return error != ncclSuccess ? error : start_group(std::move(parts));
  });
}
