// The stand-in's streams, events, graphs and cuBLAS.

#include <cublas_v2.h>

#include <atomic>

#include "gpu/standin_tests/support.hpp"

namespace test {

TEST_CASE("A kernel runs for every thread, but only once something waits", "[standin]") {
  gpu device;
  const gpu reader;
  int* data = device.put(counting(6, 0));
  // A machine that stalls for long enough lets the stream run by itself.
  int stale = 0;
  for (int round = 0; round < 20; ++round) {
    REQUIRE(device.launch_add(data, 1, 2, 3) == cudaSuccess);
    stale += reader.get(data, 6) == counting(6, round);
    CHECK(device.get(data, 6) == counting(6, round + 1));
  }
  CHECK(stale >= 15);
}

TEST_CASE("An event orders two streams, and a held stream stands still", "[standin]") {
  gpu first;
  const gpu second;
  int* data = first.put(ints{0});
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  standin::hold(first.stream);
  first.launch_add(data, 7);
  cudaEventRecord(event, first.stream);
  std::this_thread::sleep_for(40ms);
  CHECK(second.get(data, 1) == ints{0});
  cudaStreamWaitEvent(second.stream, event);
  for (int i = 0; i < 3; ++i) CHECK(cudaStreamQuery(second.stream) == cudaErrorNotReady);
  standin::release(first.stream);
  CHECK(second.get(data, 1) == ints{7});
  CHECK(cudaEventQuery(event) == cudaSuccess);
  cudaEventDestroy(event);
}

TEST_CASE("A stream runs by itself while its host is elsewhere", "[standin]") {
  const gpu device;
  std::atomic<bool> ran = false;
  const auto set = [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  cudaLaunchHostFunc(device.stream, set, &ran);
  for (int i = 0; i < 5000 && !ran; ++i) std::this_thread::sleep_for(1ms);
  CHECK(ran);
}

TEST_CASE("Misused memory, streams and launches are refused", "[standin]") {
  const standin::resources before = standin::live();
  {
    gpu device;
    int* data = device.put(ints(4));
    CHECK(standin::live().allocations == before.allocations + 1);
    CHECK(cudaMemsetAsync(data + 1, 0, 16, device.stream) == cudaErrorInvalidValue);
    CHECK(caught("runs 4 past the end"));
    CHECK(cudaMemcpy(data, data + 1, 4, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
    CHECK(caught("not host memory"));
    CHECK(device.launch_add(data, 1, 0) == cudaErrorInvalidConfiguration);
    CHECK(device.launch_add(data, 1, 1, 1025) == cudaErrorInvalidConfiguration);
    CHECK(caught("empty or too large"));
    cudaStream_t gone = gpu(1).stream;
    CHECK(device.launch_add(data, 1) == cudaErrorInvalidResourceHandle);
    CHECK(caught("the current device is 1"));
    CHECK(cudaStreamQuery(gone) == cudaErrorInvalidResourceHandle);
    CHECK(caught("was destroyed"));
    standin::fail_next("cudaSetDevice", cudaErrorUnknown);
    CHECK(cudaSetDevice(0) == cudaErrorUnknown);
    CHECK(cudaSetDevice(0) == cudaSuccess);
  }
  CHECK(standin::live() == before);
}

TEST_CASE("A graph records work on two streams, and replays it", "[standin]") {
  gpu origin;
  const gpu side;
  int* data = origin.put(ints{0});
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(origin.stream, cudaStreamCaptureModeThreadLocal);
  origin.launch_add(data, 1);
  cudaEventRecord(event, origin.stream);
  cudaStreamWaitEvent(side.stream, event);
  side.launch_add(data, 10);
  cudaEventRecord(event, side.stream);

  SECTION("unless the second is not joined") {
    CHECK(cudaStreamEndCapture(origin.stream, &graph) == cudaErrorStreamCaptureUnjoined);
    CHECK(caught("never joined"));
  }
  SECTION("unless it allocates") {
    int* more = nullptr;
    CHECK(cudaMalloc(&more, 4) == cudaErrorStreamCaptureUnsupported);
    CHECK(cudaEventQuery(event) == cudaErrorCapturedEvent);
    CHECK(cudaStreamEndCapture(origin.stream, &graph) == cudaErrorStreamCaptureInvalidated);
    CHECK(caught("capture"));
  }
  SECTION("when it is joined, and allocates only in relaxed mode") {
    auto mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    CHECK(gpu().put(ints{1}) != nullptr);
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaStreamWaitEvent(origin.stream, event);
    REQUIRE(cudaStreamEndCapture(origin.stream, &graph) == cudaSuccess);
    cudaGraphExec_t executable = nullptr;
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphDestroy(graph);
    CHECK(origin.get(data, 1) == ints{0});
    for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, origin.stream);
    cudaGraphExecDestroy(executable);
    CHECK(origin.get(data, 1) == ints{33});
  }
  cudaEventDestroy(event);
}

TEST_CASE("cuBLAS multiplies on its stream", "[standin]") {
  using floats = std::vector<float>;
  gpu device;
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasSetStream(handle, device.stream);
  // The columns are (1, 2), (3, 4) and (5, 6).
  const float* a = device.put(floats{1, 2, 3, 4, 5, 6});
  float* c = device.put(floats{1, 1, 1, 1});
  const float zero = 0;
  const float one = 1;
  const float two = 2;
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 3, &two, a, 2, a, 2, &one, c, 2);
  CHECK(device.get(c, 4) == floats{71, 89, 89, 113});
  cublasSgemv(handle, CUBLAS_OP_N, 2, 3, &one, a, 2, a, 2, &zero, c, 1);
  CHECK(device.get(c, 2) == floats{35, 44});
  cublasSgemv(handle, CUBLAS_OP_T, 2, 3, &one, a, 2, a, 1, &zero, c, 1);
  CHECK(device.get(c, 3) == floats{5, 11, 17});
  CHECK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 3, 3, 2, &one, a, 2, a, 2, &zero, c, 3) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(caught("past the end"));
  cublasDestroy(handle);
}

}  // namespace test
