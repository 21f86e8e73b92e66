#pragma once

// A strict stand-in for CUDA and NCCL that runs on the host, and the controls that tests have.
//
// Work on a stream runs when the host waits for it or polls it twice, when another rank is blocked
// on it, or after 20 ms. Device memory faults when the host touches it. A call that breaks a rule
// fails, and is recorded as a violation. Ranks, at most 16, are threads or processes of one
// machine.
//
// STANDIN_GPUS is the number of devices (16). STANDIN_MPROTECT=1 guards device memory as on a
// machine without memory protection keys, where it is open to every thread while work runs.
//
// It does not notice a kernel that reads host memory, nor a deadlock that runs through several
// communicators and also through several processes.

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

struct CUstream_st;
struct ncclComm;

namespace standin {

/// Takes the rules broken in this process so far. Any left at exit are printed, and fail it.
std::vector<std::string> violations();

struct counts {
  std::size_t allocations = 0;
  std::size_t frees = 0;
  /// Synchronizations of a stream, event or device, `cudaFree`, and copies that block the host.
  std::size_t blocking_calls = 0;
  std::size_t kernel_launches = 0;
  /// Outermost pairs of `ncclGroupStart` and `ncclGroupEnd`.
  std::size_t groups = 0;
  /// To other ranks. A collective counts what a ring would send, or direct messages if it has none.
  std::size_t bytes_sent = 0;
  /// By the name of the NCCL function.
  std::map<std::string, std::size_t, std::less<>> calls{};
};

/// What this thread has called. The replay of a graph adds nothing.
counts counters();

struct resources {
  std::size_t allocations = 0;
  std::size_t streams = 0;
  std::size_t events = 0;
  std::size_t communicators = 0;
  bool operator==(const resources&) const = default;
};

/// What this process has created and not yet destroyed.
resources live();

/// Whether this thread is running the stand-in's own code. Safe to call from `operator new`.
bool is_inside() noexcept;

/// Nothing runs on the stream between `hold` and `release`.
void hold(CUstream_st* handle);
void release(CUstream_st* handle);

/// Gives this rank alone an asynchronous error. Its operations block until it aborts or revokes.
void inject_async_error(ncclComm* comm, int result, const std::string& text);

/// Makes this thread's next call of the named function do nothing, and return `code`.
void fail_next(const std::string& function, int code, const std::string& text = "injected failure");

/// These two accept a communicator that no longer exists.
bool was_aborted(ncclComm* comm);
bool was_revoked(ncclComm* comm);

namespace detail {

/// `is_inside` is true while one of these lives.
struct inside {
  inside() noexcept;
  inside(const inside&) = delete;
  ~inside();
};

}  // namespace detail
}  // namespace standin
