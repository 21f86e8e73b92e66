// CUDA's calls on streams.

#include "stream.hpp"

namespace standin::detail {
namespace {

using streams = registry<cudaStream_t, std::shared_ptr<stream>>;
using default_streams = std::map<int, std::shared_ptr<stream>>;

stream& default_stream(default_streams& by_device, stream::sort kind) {
  auto& found = by_device[current_device];
  if (!found) found = std::make_shared<stream>(current_device, kind);
  return *found;
}

stream& find_running_stream(cudaStream_t handle) {
  stream& on = find_stream(handle);
  check_not_captured(on);
  check_capture_mode();
  return on;
}

}  // namespace

stream& find_stream(cudaStream_t handle) {
  if (!handle || handle == cudaStreamLegacy) {
    return default_stream(per_process<default_streams>(), stream::sort::null);
  }
  if (handle == cudaStreamPerThread) {
    return default_stream(per_thread<default_streams>(), stream::sort::blocking);
  }
  return *per_process<streams>().at(handle, "stream");
}

stream& find_local_stream(cudaStream_t handle) {
  stream& on = find_stream(handle);
  if (on.device != current_device) {
    refuse(cudaErrorInvalidResourceHandle, "the stream is on device ", on.device,
           ", but the current device is ", current_device);
  }
  return on;
}

}  // namespace standin::detail

using namespace standin::detail;

void standin::hold(cudaStream_t handle) {
  cuda_call("standin::hold", [&] { find_stream(handle).held = true; });
}

void standin::release(cudaStream_t handle) {
  cuda_call("standin::release", [&] { find_stream(handle).held = false; });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return cuda_call(__func__, [&] {
    if (flags > cudaStreamNonBlocking) refuse(cudaErrorInvalidValue, "unknown flags ", flags);
    const auto kind = flags != 0 ? stream::sort::non_blocking : stream::sort::blocking;
    *handle = per_process<streams>().add(std::make_shared<stream>(current_device, kind));
    ++per_process<standin::resources>().streams;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return cuda_call(__func__, [&] {
    per_process<streams>().at(handle, "stream")->held = false;
    per_process<streams>().remove(handle, "stream");
    --per_process<standin::resources>().streams;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return cuda_call(__func__, [&] {
    stream& on = find_running_stream(handle);
    synchronize(on.kind == stream::sort::null ? enqueue(on, {}) : on.tail());
  });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return cuda_call(__func__, [&] {
    return poll(find_running_stream(handle).tail()) ? cudaSuccess : cudaErrorNotReady;
  });
}
