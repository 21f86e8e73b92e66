// The stand-in for CUDA and NCCL, tested through their own calls.

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <nccl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <standin.hpp>
#include <thread>

#include "support/catch.hpp"

namespace {

using ints = std::vector<int>;
using results = std::vector<ncclResult_t>;
using namespace std::chrono_literals;

/// Whether something was broken since the last look, and all of it mentions `words`.
bool caught(std::string_view words) {
  const auto found = standin::violations();
  for (const auto& what : found) UNSCOPED_INFO(what);
  return !found.empty() && std::ranges::all_of(found, [&](const std::string& what) {
    return what.find(words) != std::string::npos;
  });
}

__global__ void add(int* data, int amount) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

/// A device with one stream, and the memory allocated through it.
struct gpu {
  cudaStream_t stream = nullptr;
  std::vector<void*> owned;

  explicit gpu(int device = 0) {
    cudaSetDevice(device);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  }
  gpu(const gpu&) = delete;
  ~gpu() {
    for (void* pointer : owned) cudaFree(pointer);
    cudaStreamDestroy(stream);
  }

  template <class T>
  T* put(const std::vector<T>& values) {
    T* data = nullptr;
    cudaMalloc(&data, values.size() * sizeof(T));
    owned.push_back(data);
    cudaMemcpyAsync(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault, stream);
    cudaStreamSynchronize(stream);
    return data;
  }

  template <class T>
  std::vector<T> get(const T* data, size_t count) const {
    std::vector<T> values(count);
    cudaMemcpyAsync(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost, stream);
    return values;
  }

  cudaError_t launch_add(int* data, int amount, unsigned blocks = 1, unsigned threads = 1) const {
    const cudaLaunchConfig_t config{blocks, threads, 0, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, add, data, amount);
  }
};

struct nccl_rank : gpu {
  int rank;
  ncclComm_t comm = nullptr;
  ncclResult_t started;

  nccl_rank(ncclUniqueId id, int size, int its_rank, int device, bool blocking = true)
      : gpu(device), rank(its_rank) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = blocking;
    started = ncclCommInitRankConfig(&comm, size, id, rank, &config);
  }
  ~nccl_rank() { ncclCommAbort(comm); }

  ncclResult_t state() const {
    ncclResult_t result = ncclInternalError;
    ncclCommGetAsyncError(comm, &result);
    return result;
  }

  /// Polls until the stream is idle or there is an error.
  ncclResult_t finish() const {
    for (;; std::this_thread::yield()) {
      const ncclResult_t result = state();
      if (result == ncclInProgress) continue;
      if (result != ncclSuccess || cudaStreamQuery(stream) == cudaSuccess) return result;
    }
  }
};

ncclUniqueId new_id() {
  ncclUniqueId id;
  ncclGetUniqueId(&id);
  return id;
}

/// What `body` returns on each of `size` ranks, which are threads.
template <class Body>
auto on_ranks(int size, const Body& body) {
  const ncclUniqueId id = new_id();
  std::vector<std::invoke_result_t<Body, nccl_rank&>> returned(static_cast<size_t>(size));
  std::vector<std::jthread> threads;
  threads.reserve(returned.size());
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      nccl_rank self(id, size, rank, rank);
      returned[static_cast<size_t>(rank)] = body(self);
    });
  }
  threads.clear();
  return returned;
}

/// How each of `size` forked processes ends. It exits with what `body` returns.
ints in_processes(int size, const auto& body) {
  ints ends;
  std::fflush(nullptr);
  for (int rank = 0; rank < size; ++rank) {
    ends.push_back(fork());
    if (ends.back() != 0) continue;
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGSEGV, SIG_DFL);
    alarm(60);
    std::_Exit(body(rank));
  }
  for (int& end : ends) {
    int status = 0;
    waitpid(end, &status, 0);
    end = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }
  return ends;
}

ints counting(size_t count, int first) {
  ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Passes `count` numbers to the right around a ring, and says whether the left's arrived.
bool shift(nccl_rank& self, int size, size_t count, bool grouped) {
  const int left = (self.rank + size - 1) % size;
  int* out = self.put(counting(count, self.rank));
  int* in = self.put(ints(count));
  if (grouped) ncclGroupStart();
  ncclSend(out, count, ncclInt, (self.rank + 1) % size, self.comm, self.stream);
  ncclRecv(in, count, ncclInt, left, self.comm, self.stream);
  if (grouped) ncclGroupEnd();
  return self.finish() == ncclSuccess && self.get(in, count) == counting(count, left);
}

template <class T>
T reduced(ncclDataType_t type, ncclRedOp_t op, const std::vector<T>& by_rank) {
  const auto all = on_ranks(static_cast<int>(by_rank.size()), [&](nccl_rank& self) {
    T* data = self.put(std::vector{by_rank[static_cast<size_t>(self.rank)]});
    ncclAllReduce(data, data, 1, type, op, self.comm, self.stream);
    return self.get(data, 1)[0];
  });
  CHECK(all == std::vector(all.size(), all[0]));
  return all[0];
}

}  // namespace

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

TEST_CASE("Every collective gives its result, over one round or many", "[standin]") {
  constexpr int size = 3;
  constexpr int root = 1;
  const size_t n = GENERATE(size_t{1}, size_t{200'003});
  const auto all = on_ranks(size, [&](nccl_rank& self) {
    const int* in = self.put(counting(size * n, 1000 * self.rank));
    int* out = self.put(ints(size * n));
    std::vector<ints> seen;
    const auto keep = [&](size_t blocks) { seen.push_back(self.get(out, blocks * n)); };
    ncclAllReduce(in, out, n, ncclInt, ncclAvg, self.comm, self.stream);
    keep(1);
    ncclReduce(in, out, n, ncclInt, ncclMax, root, self.comm, self.stream);
    keep(1);
    ncclReduceScatter(in, out, n, ncclInt, ncclMin, self.comm, self.stream);
    keep(1);
    ncclBroadcast(in + 1, out, n, ncclInt, root, self.comm, self.stream);
    keep(1);
    ncclScatter(in, out, n, ncclInt, root, self.comm, self.stream);
    keep(1);
    ncclAllGather(in, out, n, ncclInt, self.comm, self.stream);
    keep(size);
    ncclAlltoAll(in, out, n, ncclInt, self.comm, self.stream);
    keep(size);
    ncclGather(in + 2, out, n, ncclInt, root, self.comm, self.stream);
    keep(size);
    return seen;
  });
  const auto from_each = [&](int first) {
    ints joined;
    for (int rank = 0; rank < size; ++rank) {
      std::ranges::copy(counting(n, 1000 * rank + first), std::back_inserter(joined));
    }
    return joined;
  };
  for (int rank = 0; rank < size; ++rank) {
    const int own = rank * static_cast<int>(n);
    const std::vector expected{counting(n, 1000),       counting(n, rank == root ? 2000 : 1000),
                               counting(n, own),        counting(n, 1001),
                               counting(n, 1000 + own), from_each(0),
                               from_each(own),          from_each(rank == root ? 2 : own)};
    for (size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(n, rank, i);
      CHECK((all[static_cast<size_t>(rank)][i] == expected[i]));
    }
  }
  CHECK(standin::violations().empty());
}

TEST_CASE("Reductions have NCCL's faults", "[standin]") {
  using bits16 = std::uint16_t;
  constexpr std::uint32_t nan = 0x7fc00000;
  constexpr std::uint32_t one = 0x3f800000;
  CHECK(reduced<std::uint32_t>(ncclFloat, ncclMax, {nan, one, nan}) == one);
  CHECK(reduced<std::uint32_t>(ncclFloat, ncclMin, {one, nan}) == one);
  CHECK(reduced<bits16>(ncclHalf, ncclMin, {0x7e00, 0xc000, 0x3c00}) == 0xc000);
  // 1 + 2048 + 1 in float16, and 1 + 256 + 1 in bfloat16, lose both ones.
  CHECK(reduced<bits16>(ncclHalf, ncclSum, {0x3c00, 0x6800, 0x3c00}) == 0x6800);
  CHECK(reduced<bits16>(ncclBfloat16, ncclSum, {0x3f80, 0x4380, 0x3f80}) == 0x4380);
  CHECK(reduced<bits16>(ncclHalf, ncclSum, {0x7bff, 0x7bff}) == 0x7c00);
  // Half of the smallest number rounds to zero before it is added.
  CHECK(reduced<bits16>(ncclHalf, ncclAvg, {1, 1}) == 0);
  CHECK(reduced<std::int8_t>(ncclInt8, ncclSum, {127, 1}) == -128);
}

TEST_CASE("A ring of sends needs its group", "[standin]") {
  const size_t count = GENERATE(size_t{1}, size_t{300'001});
  CHECK(on_ranks(3, [&](nccl_rank& self) { return +shift(self, 3, count, true); }) == ints(3, 1));
  CHECK(standin::violations().empty());
  CHECK(on_ranks(3, [&](nccl_rank& self) { return +shift(self, 3, count, false); }) == ints(3, 0));
  CHECK(caught("deadlock"));
}

TEST_CASE("A late peer is no deadlock", "[standin]") {
  CHECK(on_ranks(3, [](nccl_rank& self) {
          if (self.rank == 2) std::this_thread::sleep_for(100ms);
          return +shift(self, 3, 5, true);
        }) == ints(3, 1));
  CHECK(standin::violations().empty());
}

TEST_CASE("Ranks that disagree get an asynchronous error", "[standin]") {
  const auto fails = [](const auto& calls) {
    return results(2, ncclInvalidUsage) == on_ranks(2, [&](nccl_rank& self) {
             calls(self, self.put(ints(4)), self.rank == 0);
             return self.finish();
           });
  };
  CHECK(fails([](nccl_rank& self, int* data, bool first) {
    if (first) ncclSend(data, 3, ncclInt, 1, self.comm, self.stream);
    if (!first) ncclRecv(data, 4, ncclInt, 0, self.comm, self.stream);
  }));
  CHECK(caught("ncclRecv(4 x int32, peer 0) where rank 0 called ncclSend(3 x int32, peer 1)"));
  CHECK(fails([](nccl_rank& self, int* data, bool first) {
    ncclAllReduce(data, data, first ? 3 : 4, ncclInt, ncclSum, self.comm, self.stream);
  }));
  CHECK(caught("ncclAllReduce(3 x int32, sum)"));
  CHECK(fails([](nccl_rank& self, int* data, bool first) {
    if (first) ncclBroadcast(data, data, 4, ncclInt, 0, self.comm, self.stream);
    ncclAllReduce(data, data, 4, ncclInt, ncclSum, self.comm, self.stream);
    if (!first) ncclBroadcast(data, data, 4, ncclInt, 0, self.comm, self.stream);
  }));
  CHECK(caught("ncclBroadcast(4 x int32, root 0)"));
  CHECK(fails([](nccl_rank& self, int* data, bool first) {
    if (first) ncclSend(data, 4, ncclInt, 1, self.comm, self.stream);
    ncclAllReduce(data, data, 4, ncclInt, ncclSum, self.comm, self.stream);
    if (!first) ncclRecv(data, 4, ncclInt, 0, self.comm, self.stream);
  }));
  CHECK(caught("deadlock"));
}

TEST_CASE("Two communicators used in opposite orders deadlock", "[standin]") {
  const ncclUniqueId id = new_id();
  on_ranks(2, [&](nccl_rank& self) {
    int* data = self.put(ints(1));
    const nccl_rank other(id, 2, self.rank, self.rank);
    std::array comms{self.comm, other.comm};
    if (self.rank == 1) std::swap(comms[0], comms[1]);
    for (ncclComm_t comm : comms) ncclAllReduce(data, data, 1, ncclInt, ncclSum, comm, self.stream);
    while (self.state() == ncclSuccess && other.state() == ncclSuccess)
      cudaStreamQuery(self.stream);
    ncclCommRevoke(self.comm, NCCL_REVOKE_DEFAULT);
    return 0;
  });
  CHECK(caught("another communicator"));
}

TEST_CASE("Buffers overlap only exactly in place", "[standin]") {
  const auto all = on_ranks(2, [](nccl_rank& self) {
    int* data = self.put(ints(4));
    int* own = data + std::ptrdiff_t{2} * self.rank;
    return results{ncclAllGather(data + 1, data, 2, ncclInt, self.comm, self.stream),
                   ncclReduceScatter(data, data + 1, 2, ncclInt, ncclSum, self.comm, self.stream),
                   ncclAlltoAll(data, data, 2, ncclInt, self.comm, self.stream),
                   ncclAllGather(own, data, 2, ncclInt, self.comm, self.stream),
                   ncclReduceScatter(data, own, 2, ncclInt, ncclSum, self.comm, self.stream),
                   self.finish()};
  });
  CHECK(all == std::vector(2, results{ncclInvalidArgument, ncclInvalidArgument, ncclInvalidArgument,
                                      ncclSuccess, ncclSuccess, ncclSuccess}));
  CHECK(caught("in place"));

  nccl_rank self(new_id(), 1, 0, 0);
  int* data = self.put(ints(4));
  CHECK(ncclSend(data, 2, ncclInt, 0, self.comm, self.stream) == ncclInvalidUsage);
  CHECK(caught("send to oneself"));
  ncclGroupStart();
  ncclSend(data, 2, ncclInt, 0, self.comm, self.stream);
  ncclRecv(data + 1, 2, ncclInt, 0, self.comm, self.stream);
  CHECK(ncclGroupEnd() == ncclInvalidUsage);
  CHECK(caught("overlaps"));
}

TEST_CASE("A non-blocking communicator must be polled between calls", "[standin]") {
  const ncclUniqueId id = new_id();
  nccl_rank other(id, 2, 1, 1, false);
  CHECK(other.started == ncclInProgress);
  for (int i = 0; i < 5; ++i) CHECK(other.state() == ncclInProgress);
  nccl_rank self(id, 2, 0, 0, false);
  REQUIRE(self.finish() == ncclSuccess);
  REQUIRE(other.finish() == ncclSuccess);

  int* data = self.put(ints{1, 0});
  ncclGroupStart();
  CHECK(ncclSend(data, 1, ncclInt, 0, self.comm, self.stream) == ncclSuccess);
  CHECK(ncclRecv(data + 1, 1, ncclInt, 0, self.comm, self.stream) == ncclSuccess);
  CHECK(ncclGroupEnd() == ncclInProgress);
  CHECK(ncclSend(data, 1, ncclInt, 1, self.comm, self.stream) == ncclInvalidArgument);
  CHECK(caught("still in progress"));
  self.launch_add(data, 10);
  CHECK(self.finish() == ncclSuccess);
  // The kernel came before the poll, so it overtook the group.
  CHECK(self.get(data, 2) == ints{11, 11});

  CHECK(ncclCommFinalize(self.comm) == ncclInProgress);
  CHECK(ncclCommFinalize(other.comm) == ncclInProgress);
  while (self.state() + other.state() != ncclSuccess) std::this_thread::yield();
  ncclComm_t gone = std::exchange(self.comm, nullptr);
  CHECK(ncclCommDestroy(gone) == ncclSuccess);
  CHECK(ncclCommDestroy(gone) == ncclInvalidArgument);
  CHECK(caught("was destroyed"));
}

TEST_CASE("After an error the stream is blocked until this rank gives up", "[standin]") {
  const ncclUniqueId id = new_id();
  nccl_rank other(id, 2, 1, 1, false);
  nccl_rank self(id, 2, 0, 0);
  int* data = self.put(ints(2));
  const standin::counts before = standin::counters();
  ncclSend(data, 2, ncclInt, 1, self.comm, self.stream);
  CHECK(standin::counters().bytes_sent == before.bytes_sent + 8);
  CHECK(standin::counters().blocking_calls == before.blocking_calls);
  ncclCommAbort(other.comm);
  CHECK(standin::was_aborted(std::exchange(other.comm, nullptr)));
  standin::inject_async_error(self.comm, ncclRemoteError, "the cable is out");
  CHECK(self.finish() == ncclRemoteError);
  CHECK(std::string(ncclGetLastError(self.comm)) == "the cable is out");
  for (int i = 0; i < 3; ++i) CHECK(cudaStreamQuery(self.stream) == cudaErrorNotReady);
  CHECK(ncclCommRevoke(self.comm, NCCL_REVOKE_DEFAULT) == ncclSuccess);
  CHECK(standin::was_revoked(self.comm));
  CHECK(cudaStreamSynchronize(self.stream) == cudaSuccess);
  CHECK(standin::violations().empty());
}

TEST_CASE("A collective can be captured and replayed", "[standin]") {
  CHECK(on_ranks(2, [](nccl_rank& self) {
          int* data = self.put(ints{1});
          cudaGraph_t graph = nullptr;
          cudaGraphExec_t executable = nullptr;
          cudaStreamBeginCapture(self.stream, cudaStreamCaptureModeThreadLocal);
          ncclAllReduce(data, data, 1, ncclInt, ncclSum, self.comm, self.stream);
          cudaStreamEndCapture(self.stream, &graph);
          cudaGraphInstantiate(&executable, graph, 0);
          for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, self.stream);
          cudaGraphExecDestroy(executable);
          cudaGraphDestroy(graph);
          return self.get(data, 1)[0];
        }) == ints(2, 8));
}

TEST_CASE("A graph must end before the communicator that it captured", "[standin]") {
  nccl_rank self(new_id(), 1, 0, 0);
  int* data = self.put(ints{1});
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(self.stream, cudaStreamCaptureModeGlobal);
  ncclAllReduce(data, data, 1, ncclInt, ncclSum, self.comm, self.stream);
  cudaStreamEndCapture(self.stream, &graph);
  ncclCommDestroy(std::exchange(self.comm, nullptr));
  CHECK(caught("would hang"));
  cudaGraphDestroy(graph);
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

// ThreadSanitizer cannot follow a fork from a process that has threads.

TEST_CASE("The host faults on device memory", "[standin][fork]") {
  gpu device;
  const volatile int* data = device.put(ints{0});
  CHECK(in_processes(1, [&](int /*rank*/) { return *data; }) == ints{-SIGSEGV});
}

TEST_CASE("Ranks may be processes", "[standin][fork]") {
  const ncclUniqueId id = new_id();
  SECTION("on devices of their own") {
    CHECK(in_processes(3, [&](int rank) {
            nccl_rank self(id, 3, rank, rank);
            return shift(self, 3, 300'001, true) && !shift(self, 3, 1, false) && caught("deadlock");
          }) == ints(3, 1));
  }
  SECTION("not on one device") {
    CHECK(in_processes(2, [&](int rank) { return nccl_rank(id, 2, rank, 0).started; }) ==
          ints(2, ncclInvalidUsage));
  }
  SECTION("unless they pose as different hosts") {
    CHECK(in_processes(2, [&](int rank) {
            setenv("NCCL_HOSTID", rank == 0 ? "a" : "b", 1);  // NOLINT(concurrency-mt-unsafe)
            nccl_rank self(id, 2, rank, 0);
            return shift(self, 2, 5, true);
          }) == ints(2, 1));
  }
  CHECK(!std::filesystem::exists(std::string("/dev/shm") + id.internal));
}
