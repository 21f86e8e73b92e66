// CUDA's calls on events.

#include "stream.hpp"

using namespace standin::detail;

namespace {

struct event {
  int device;
  bool timed;
  mark recorded{};
  std::shared_ptr<steady_clock::time_point> time{};
};

using events = registry<cudaEvent_t, event>;

event& find_event(cudaEvent_t handle) { return per_process<events>().at(handle, "event"); }

point point_of(cudaEvent_t handle) {
  const mark& recorded = find_event(handle).recorded;
  check_not_captured(recorded);
  check_capture_mode();
  return recorded.at;
}

cudaError_t create_event(const char* function, cudaEvent_t* handle, unsigned flags) {
  return cuda_call(function, [&] {
    *handle = per_process<events>().add({current_device, (flags & cudaEventDisableTiming) == 0});
    ++per_process<standin::resources>().events;
  });
}

}  // namespace

cudaError_t cudaEventCreate(cudaEvent_t* handle) { return create_event(__func__, handle, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned flags) {
  return create_event(__func__, handle, flags);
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
    if (target.timed) target.time = std::make_shared<steady_clock::time_point>();
    if (!source.recording) {
      check_not_captured(source);
      enqueue(source, {[time = target.time] {
                if (time) *time = steady_clock::now();
                return true;
              }});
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

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return cuda_call(__func__, [&] { synchronize(point_of(handle)); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return cuda_call(__func__, [&] {
    const auto first = find_event(start).time;
    const auto last = find_event(end).time;
    if (!first || !last)
      refuse(cudaErrorInvalidResourceHandle, "an event is untimed or unrecorded");
    if (!point_of(start).reached() || !point_of(end).reached()) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(*last - *first).count();
    return cudaSuccess;
  });
}
