#pragma once

#include <nccl.h>

#include <chrono>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "rondo/core/error.hpp"

#if NCCL_VERSION_CODE < 22809
#error "rondo: NCCL 2.28.9 or later is needed"
#endif

namespace rondo::detail {

[[gnu::cold]] inline std::string nccl_complaint(ncclResult_t result, std::string_view what,
                                                ncclComm_t comm) {
  const char* const detail = ncclGetLastError(comm);
  const bool has_detail = detail && *detail != 0;
  return text(what, " has failed: ", ncclGetErrorString(result), has_detail ? ": " : "",
              has_detail ? detail : "");
}

/// An NCCL communicator that is rondo's own, or the application's. Any call on it may return before
/// its work is on the stream, and then nothing else may follow until it `is_ready`.
class nccl_handle {
 public:
  nccl_handle() = default;
  nccl_handle(ncclComm_t comm, bool owned) noexcept : comm_{comm}, owned_{owned} {}
  nccl_handle(nccl_handle&& other) noexcept
      : comm_{std::exchange(other.comm_, nullptr)},
        owned_{other.owned_},
        has_graphs_{other.has_graphs_} {}
  nccl_handle& operator=(nccl_handle other) noexcept {
    std::swap(comm_, other.comm_);
    std::swap(owned_, other.owned_);
    std::swap(has_graphs_, other.has_graphs_);
    return *this;
  }
  ~nccl_handle() {
    if (owned_) abort();
  }

  /// Null once it has been aborted or closed.
  ncclComm_t get() const noexcept { return comm_; }

  void check(ncclResult_t result, std::string_view call) const {
    if (result == ncclSuccess || result == ncclInProgress) return;
    throw transport_error{nccl_complaint(result, call, comm_)};
  }

  /// Throws NCCL's asynchronous error, if there is one.
  bool is_ready() const {
    const ncclResult_t found = state();
    check(found, "NCCL");
    return found == ncclSuccess;
  }

  void note_capture() noexcept { has_graphs_ = true; }

  /// Stops its kernels. The application's is only revoked, so that its owner can still destroy it.
  /// So is one that a graph may hold, for an abort would wait until the graph is destroyed.
  void abort() noexcept {
    if (!comm_) return;
    if (owned_ && !has_graphs_) {
      ncclCommAbort(comm_);
    } else {
      ncclCommRevoke(comm_, NCCL_REVOKE_DEFAULT);
      settles();
    }
    comm_ = nullptr;
  }

  /// Comes after its kernels have run. Finalizing flushes what NCCL still has to send, but may wait
  /// for other ranks or for graphs, so it gets only a short time.
  void close() noexcept {
    if (!comm_ || !owned_) return void(comm_ = nullptr);
    const ncclResult_t result = ncclCommFinalize(comm_);
    if ((result == ncclSuccess || result == ncclInProgress) && settles()) {
      ncclCommDestroy(comm_);
    } else if (!has_graphs_) {
      ncclCommAbort(comm_);
    }
    comm_ = nullptr;
  }

 private:
  ncclResult_t state() const noexcept {
    ncclResult_t found = ncclSuccess;
    const ncclResult_t result = ncclCommGetAsyncError(comm_, &found);
    return result == ncclSuccess ? found : result;
  }

  bool settles() const noexcept {
    using clock = std::chrono::steady_clock;
    const auto limit = clock::now() + std::chrono::seconds{5};
    while (state() == ncclInProgress && clock::now() < limit) std::this_thread::yield();
    return state() == ncclSuccess;
  }

  ncclComm_t comm_ = nullptr;
  bool owned_ = false;
  bool has_graphs_ = false;
};

}  // namespace rondo::detail
