#pragma once

#include <nccl.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "rondo/base/error.hpp"
#include "rondo/transport/cuda/cuda_memory.hpp"
#include "rondo/transport/nccl/background_call.hpp"
#include "rondo/transport/nccl/versions.hpp"

namespace rondo::detail {

[[gnu::cold]] inline std::string nccl_complaint(ncclResult_t result, std::string_view what,
                                                ncclComm_t comm) {
  const char* const detail = ncclGetLastError(comm);
  const bool has_detail = detail && *detail != 0;
  return text(what, " has failed: ", ncclGetErrorString(result), has_detail ? ": " : "",
              has_detail ? detail : "");
}

inline void check_nccl(ncclResult_t result, std::string_view call, ncclComm_t comm) {
  if (result != ncclSuccess && result != ncclInProgress)
    throw transport_error{nccl_complaint(result, call, comm)};
}

inline ncclResult_t nccl_state(ncclComm_t comm) noexcept {
  ncclResult_t found = ncclSuccess;
  const ncclResult_t result = ncclCommGetAsyncError(comm, &found);
  return result == ncclSuccess ? found : result;
}

/// Waits for the end of a call, since the application's communicator may be non-blocking.
inline ncclResult_t nccl_settled(ncclComm_t comm, ncclResult_t result) noexcept {
  if (result != ncclSuccess && result != ncclInProgress) return result;
  while ((result = nccl_state(comm)) == ncclInProgress) std::this_thread::yield();
  return result;
}

/// The memory of a `shared_buffer`. Its communicator keeps it for as long as it is registered.
struct registered_memory {
  explicit registered_memory(index its_bytes) : bytes{its_bytes} {
    check_nccl(nccl_allocate(&start, to_size(bytes)), text("allocating ", bytes, " bytes"),
               nullptr);
  }
  registered_memory(const registered_memory&) = delete;
  registered_memory& operator=(const registered_memory&) = delete;
  ~registered_memory() { deferred_frees::all().release(start, nccl_free); }

  index bytes;
  void* start = nullptr;
  int number = 0;  ///< The same on all ranks, from 1 on.
  nccl_registration registration = nullptr;
};
using registered_list = std::vector<std::shared_ptr<registered_memory>>;

/// An NCCL communicator that is rondo's own, and then blocking, or the application's. A call on it
/// may still be under way when it returns, and nothing else may follow until it `is_ready`.
class nccl_handle {
 public:
  nccl_handle(ncclComm_t comm, int gpu, bool owned) noexcept
      : comm_{comm}, gpu_{gpu}, owned_{owned} {}

  /// Begins to make one.
  nccl_handle(const ncclUniqueId& id, int size, int rank, ncclConfig_t config, int gpu)
      : gpu_{gpu}, owned_{true}, opened_{std::make_shared<ncclComm_t>()} {
    call_ = {gpu, [=, opened = opened_]() mutable {
               ncclComm_t made = nullptr;
               const ncclResult_t result = ncclCommInitRankConfig(&made, size, id, rank, &config);
               check_nccl(result, "ncclCommInitRankConfig", nullptr);
               *opened = made;
             }};
  }

  nccl_handle(nccl_handle&& other) noexcept
      : comm_{std::exchange(other.comm_, nullptr)},
        gpu_{other.gpu_},
        owned_{other.owned_},
        opened_{std::move(other.opened_)},
        call_{std::move(other.call_)},
        registered_{std::move(other.registered_)} {}
  nccl_handle& operator=(nccl_handle&&) = delete;
  ~nccl_handle() {
    if (owned_) abort();
  }

  int gpu() const noexcept { return gpu_; }
  /// Null until it has been made, and once it has been aborted or closed.
  ncclComm_t get() const noexcept { return comm_; }
  const registered_list& registered() const noexcept { return registered_; }

  /// Throws the last call's error, or NCCL's asynchronous one.
  bool is_ready() {
    if (!call_.test()) return false;
    if (opened_) comm_ = *std::exchange(opened_, nullptr);
    const ncclResult_t found = nccl_state(comm_);
    check_nccl(found, "NCCL", comm_);
    return found == ncclSuccess;
  }

  /// Starts a call that may wait for other ranks.
  void call_in_background(std::string_view name, std::function<ncclResult_t()> issue) {
    call_ = {gpu_, [name, comm = comm_, issue = std::move(issue)] {
               check_nccl(nccl_settled(comm, issue()), name, comm);
               // Some versions keep a non-blocking call's state in its thread until the next call.
               int size = 0;
               check_nccl(ncclCommCount(comm, &size), name, comm);
             }};
  }

  /// Collective, with nothing on the stream. Once this `is_ready`, `part` holds the result.
  void split(int color, int key, std::shared_ptr<std::unique_ptr<nccl_handle>> part) {
    call_in_background("ncclCommSplit", [=, comm = comm_, gpu = gpu_] {
      ncclComm_t made = nullptr;
      const ncclResult_t result =
          nccl_settled(comm, ncclCommSplit(comm, color, key, &made, nullptr));
      if (made && result == ncclSuccess) *part = std::make_unique<nccl_handle>(made, gpu, true);
      return result;
    });
  }

  /// Collective, with nothing on the stream: registers more memory, and lets go of the `unused`.
  void add_registered(std::shared_ptr<registered_memory> added, const registered_list& unused) {
    added->number = registered_.empty() ? 1 : registered_.back()->number + 1;
    for (const auto& each : unused) std::erase(registered_, each);
    registered_.push_back(added);
    call_in_background("registering a shared_buffer", [=, comm = comm_] {
      const ncclResult_t result = deregister(comm, unused);
      if (result != ncclSuccess) return result;
      return nccl_register(comm, added->start, to_size(added->bytes), &added->registration);
    });
  }

  /// Stops its kernels. The application's is only revoked, so that its owner can still destroy it.
  void abort() noexcept {
    end_with([](remains& last) {
      // NCCL wants no other thread in a communicator that is aborted. One that waits for a peer can
      // only be woken so, though, unless this NCCL can revoke. Nothing wakes one that makes it.
      const bool is_stuck = !last.call.ends_by(clock::now() + std::chrono::milliseconds{200});
      if (last.opened) last.call.join();
      ncclComm_t comm = last.opened ? *last.opened : last.comm;
      if ((!last.owned || (is_stuck && !last.opened)) && nccl_revoke(comm)) {
        last.call.join();
        nccl_settled(comm, ncclSuccess);
      }
      if (last.owned && comm) ncclCommAbort(comm);
      last.call.join();
      // The owner's NCCL may use them until it is destroyed.
      if (!last.owned && !last.registered.empty())
        keep_for_ever(new registered_list{std::move(last.registered)});
    });
  }

  /// Comes after its kernels have run. Finalizing flushes what NCCL still has to send.
  void close() noexcept {
    if (!owned_ && registered_.empty()) comm_ = nullptr;
    end_with([](remains& last) {
      last.call.join();
      ncclResult_t result = deregister(last.comm, last.registered);
      if (!last.owned) return;
      if (result == ncclSuccess) result = nccl_settled(last.comm, ncclCommFinalize(last.comm));
      result == ncclSuccess ? ncclCommDestroy(last.comm) : ncclCommAbort(last.comm);
    });
  }

 private:
  using clock = background_call::clock;

  /// What a communicator's end takes with it.
  struct remains {
    ncclComm_t comm;
    bool owned;
    std::shared_ptr<ncclComm_t> opened;
    background_call call;
    registered_list registered;
  };

  static ncclResult_t deregister(ncclComm_t comm, const registered_list& list) {
    for (const auto& each : list) {
      const ncclResult_t result = nccl_settled(comm, nccl_deregister(comm, each->registration));
      if (result != ncclSuccess) return result;
    }
    return ncclSuccess;
  }

  /// NCCL's ways to end a communicator may wait for other ranks, for other communicators' kernels,
  /// and for graphs to be destroyed. So this waits for them only a while.
  void end_with(void (*ending)(remains&)) noexcept {
    if (!comm_ && !opened_) return;
    const auto limit = clock::now() + std::chrono::milliseconds{opened_ ? 500 : 4000};
    remains own{std::exchange(comm_, nullptr), owned_, std::move(opened_), std::move(call_),
                std::move(registered_)};
    std::shared_ptr<remains> last;
    const bool has_thread = succeeds([&] {
      last = std::make_shared<remains>(std::move(own));
      background_call{gpu_, [=] { ending(*last); }}.ends_by(limit);
    });
    if (!has_thread) succeeds([&] { ending(last ? *last : own); });
  }

  ncclComm_t comm_ = nullptr;
  int gpu_;
  bool owned_;
  std::shared_ptr<ncclComm_t> opened_;  ///< Where it will be, while it is being made.
  background_call call_;
  registered_list registered_;
};

}  // namespace rondo::detail
