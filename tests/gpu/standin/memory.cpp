// CUDA's calls on memory. Host memory is pageable, unless it is from `cudaMallocHost`.

#include <cstring>
#include <map>
#include <vector>

#include "arena.hpp"
#include "stream.hpp"

using namespace standin::detail;

namespace {

struct pinned_memory {
  std::map<const void*, std::vector<std::byte>, std::greater<>> blocks;
};

bool is_pinned(const void* pointer) {
  const auto& blocks = per_process<pinned_memory>().blocks;
  const auto found = blocks.lower_bound(pointer);
  return found != blocks.end() && pointer < found->second.data() + found->second.size();
}

/// Checks one end of a copy, and says whether it is on the device.
bool check_end(const void* pointer, size_t bytes, cudaMemcpyKind kind, cudaMemcpyKind if_only_this,
               const char* role) {
  const bool on_device = kind == cudaMemcpyDefault
                             ? in_arena(pointer)
                             : kind == cudaMemcpyDeviceToDevice || kind == if_only_this;
  if (on_device) {
    check_buffer(pointer, bytes, current_device, role);
  } else if (!pointer || in_arena(pointer)) {
    refuse(cudaErrorInvalidValue, "the ", role, " is not host memory");
  }
  return on_device;
}

void submit_copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, stream& on,
                 bool async) {
  if (bytes == 0) return;
  const bool to_device = check_end(to, bytes, kind, cudaMemcpyHostToDevice, "destination");
  const bool from_device = check_end(from, bytes, kind, cudaMemcpyDeviceToHost, "source");
  const auto* source = static_cast<const std::byte*>(from);
  if (to < source + bytes && from < static_cast<std::byte*>(to) + bytes) {
    refuse(cudaErrorInvalidValue, "the source and the destination overlap");
  }
  if (on.recording || (to_device && from_device) || (async && (is_pinned(to) || is_pinned(from)))) {
    submit_device_work(on, [=] { std::memcpy(to, from, bytes); });
  } else if (to_device) {
    // Even cudaMemcpy promises only to have read the source, not to have written the device.
    if (!async) synchronize(enqueue(on, {}));
    const auto staged = std::make_shared<std::vector<std::byte>>(source, source + bytes);
    submit_device_work(on, [=] { std::memcpy(to, staged->data(), bytes); });
  } else {
    check_capture_mode();
    submit_device_work(on, [=] { std::memcpy(to, from, bytes); });
    synchronize(on.tail());
  }
}

allocation allocation_at(const void* pointer) {
  const allocation* block = find_allocation(pointer);
  if (!block || block->start != pointer) {
    refuse(cudaErrorInvalidValue, "the pointer is not the start of a live allocation");
  }
  return *block;
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return cuda_call(__func__, [&] {
    check_capture_mode();
    *pointer = nullptr;
    if (bytes == 0) return;
    use_device();
    *pointer = allocate(bytes, current_device);
    ++per_thread<standin::counts>().allocations;
    ++per_process<standin::resources>().allocations;
  });
}

cudaError_t cudaFree(void* pointer) {
  return cuda_call(__func__, [&] {
    if (!pointer) return;
    check_capture_mode();
    synchronize_device(allocation_at(pointer).device);
    deallocate(allocation_at(pointer));
    ++per_thread<standin::counts>().frees;
    --per_process<standin::resources>().allocations;
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return cuda_call(__func__, [&] {
    check_capture_mode();
    std::vector<std::byte> block(bytes + 1, std::byte{0xdb});
    *pointer = block.data();
    per_process<pinned_memory>().blocks.emplace(*pointer, std::move(block));
    ++per_thread<standin::counts>().allocations;
    ++per_process<standin::resources>().allocations;
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return cuda_call(__func__, [&] {
    if (!pointer) return;
    check_capture_mode();
    synchronize_device(current_device);
    if (per_process<pinned_memory>().blocks.erase(pointer) == 0)
      refuse(cudaErrorInvalidValue, "the pointer is not the start of pinned memory");
    ++per_thread<standin::counts>().frees;
    --per_process<standin::resources>().allocations;
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cuda_call(__func__, [&] {
    check_capture_mode();
    submit_copy(to, from, bytes, kind, find_stream(nullptr), false);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t handle) {
  return cuda_call(__func__,
                   [&] { submit_copy(to, from, bytes, kind, find_local_stream(handle), true); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t handle) {
  return cuda_call(__func__, [&] {
    stream& on = find_local_stream(handle);
    check_buffer(to, bytes, on.device, "destination");
    if (bytes > 0) submit_device_work(on, [=] { std::memset(to, value, bytes); });
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return cuda_call(__func__, [&] {
    use_device();
    void* address = const_cast<void*>(pointer);
    const allocation* block = find_allocation(pointer);
    *attributes = {cudaMemoryTypeUnregistered, -2, nullptr, address};
    if (is_pinned(pointer)) *attributes = {cudaMemoryTypeHost, current_device, address, address};
    if (block) *attributes = {cudaMemoryTypeDevice, block->device, address, nullptr};
  });
}
