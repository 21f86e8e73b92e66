// CUDA's calls on events.

#include "stream.hpp"

using namespace standin::detail;

namespace {

struct event {
  int device;
  mark recorded{};
};

using events = registry<cudaEvent_t, event>;

event& find_event(cudaEvent_t handle) { return per_process<events>().at(handle, "event"); }

point point_of(cudaEvent_t handle) {
  const mark& recorded = find_event(handle).recorded;
  check_not_captured(recorded);
  check_capture_mode();
  return recorded.at;
}

cudaError_t create_event(const char* function, cudaEvent_t* handle) {
  return cuda_call(function, [&] {
    *handle = per_process<events>().add({current_device});
    ++per_process<standin::resources>().events;
  });
}

}  // namespace

cudaError_t cudaEventCreate(cudaEvent_t* handle) { return create_event(__func__, handle); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned /*flags*/) {
  return create_event(__func__, handle);
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return cuda_call(__func__, [&] {
    per_process<events>().remove(handle, "event");
    --per_process<standin::resources>().events;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t on) {
  return cuda_call(__func__, [&] {
    event& target = find_event(handle);
    stream& source = find_local_stream(on);
    if (target.device != source.device) {
      refuse(cudaErrorInvalidResourceHandle, "the event is on device ", target.device,
             ", and the stream on ", source.device);
    }
    if (!source.recording) {
      check_not_captured(source);
      enqueue(source, {[] { return true; }});
    }
    target.recorded = mark_of(source);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t waiter, cudaEvent_t handle, unsigned flags) {
  return cuda_call(__func__, [&] {
    if (flags != 0) refuse(cudaErrorInvalidValue, "the stand-in has no external events");
    wait_for(find_stream(waiter), find_event(handle).recorded);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return cuda_call(__func__,
                   [&] { return poll(point_of(handle)) ? cudaSuccess : cudaErrorNotReady; });
}
