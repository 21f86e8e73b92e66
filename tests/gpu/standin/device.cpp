// Devices, and the names of CUDA's errors.

#include <algorithm>
#include <cstdio>

#include "process.hpp"

using namespace standin::detail;

namespace {

constexpr int multiprocessors = 2;

struct error_words {
  cudaError_t code;
  const char* name;
  const char* meaning;
};

#define WORDS(code, meaning) {code, #code, meaning}
constexpr error_words errors[] = {
    WORDS(cudaSuccess, "no error"),
    WORDS(cudaErrorInvalidValue, "invalid argument"),
    WORDS(cudaErrorMemoryAllocation, "out of memory"),
    WORDS(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    WORDS(cudaErrorInsufficientDriver, "the driver is too old"),
    WORDS(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    WORDS(cudaErrorInvalidDevice, "invalid device ordinal"),
    WORDS(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    WORDS(cudaErrorIllegalState, "not possible in the present state"),
    WORDS(cudaErrorNotReady, "device not ready"),
    WORDS(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    WORDS(cudaErrorLaunchFailure, "unspecified launch failure"),
    WORDS(cudaErrorNotPermitted, "operation not permitted"),
    WORDS(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    WORDS(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture"),
    WORDS(cudaErrorStreamCaptureMerge, "two captures would merge"),
    WORDS(cudaErrorStreamCaptureUnmatched, "the capture began on another stream"),
    WORDS(cudaErrorStreamCaptureUnjoined, "the capture has unjoined work"),
    WORDS(cudaErrorStreamCaptureIsolation, "a dependency crosses the edge of a capture"),
    WORDS(cudaErrorStreamCaptureImplicit, "the null stream would wait for a capturing stream"),
    WORDS(cudaErrorCapturedEvent, "the event was last recorded in a capture"),
    WORDS(cudaErrorStreamCaptureWrongThread, "the capture began on another thread"),
    WORDS(cudaErrorUnknown, "unknown error")};
#undef WORDS

const error_words& words_for(cudaError_t code) {
  return *std::find_if(std::begin(errors), std::end(errors) - 1,
                       [&](const error_words& words) { return words.code == code; });
}

void check_device(int device) {
  if (device < 0 || device >= device_count()) decline(cudaErrorInvalidDevice, "no such device");
}

}  // namespace

int standin::detail::device_count() {
  static const int count = std::max(0, variable("STANDIN_GPUS", 16));
  return count;
}

const char* cudaGetErrorName(cudaError_t error) { return words_for(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return words_for(error).meaning; }
cudaError_t cudaGetLastError() { return std::exchange(last_cuda_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  return cuda_call(__func__, [&] { *count = device_count(); });
}

cudaError_t cudaGetDevice(int* device) {
  return cuda_call(__func__, [&] { *device = current_device; });
}

cudaError_t cudaSetDevice(int device) {
  return cuda_call(__func__, [&] {
    check_device(device);
    current_device = device;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return cuda_call(__func__, [&] {
    check_device(device);
    if (length <= 0) refuse(cudaErrorInvalidValue, "no room for the id");
    std::snprintf(id, static_cast<size_t>(length), "0000:%02X:00.0", unsigned(device) + 1);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return cuda_call(__func__, [&] {
    check_device(device);
    *value = attribute == cudaDevAttrMultiProcessorCount ? multiprocessors : 0;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return cuda_call(__func__, [&] {
    check_device(device);
    *properties = {"host stand-in", multiprocessors};
  });
}
