#pragma once

// Messages over MPI. Nothing here blocks, because MPICH never yields the processor while it waits.

#include <mpi.h>

#include <chrono>
#include <limits>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "rondo/core/error.hpp"
#include "rondo/transport/host_memory.hpp"
#include "rondo/transport/mpi_handle.hpp"
#include "rondo/transport/transport.hpp"

namespace rondo::detail {

class mpi_link : public host_memory {
 public:
  using host_type = mpi_link;

  struct round {
    struct entry {
      MPI_Request request;
      bool receiving;
    };
    std::vector<entry> unfinished;
  };

  /// Takes over a communicator that nothing else uses.
  explicit mpi_link(mpi_handle comm) : comm_{std::move(comm)} {
    check_mpi(MPI_Comm_set_errhandler(comm_.get(), MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    check_mpi(MPI_Comm_rank(comm_.get(), &rank_), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(comm_.get(), &size_), "MPI_Comm_size");
  }
  mpi_link(mpi_link&&) noexcept = default;
  mpi_link& operator=(mpi_link&&) = delete;
  ~mpi_link() { quarantined_ ? void(comm_.release()) : retire(std::move(comm_)); }

  int rank() const { return rank_; }
  int size() const { return size_; }
  mpi_link& host() { return *this; }
  MPI_Comm comm() const { return comm_.get(); }

  void start(round& batch, std::span<const transfer> list) {
    for (const transfer& item : list) {
      if (item.bytes > std::numeric_limits<int>::max()) {
        throw transport_error{text("one message of ", item.bytes, " bytes is too long for MPI")};
      }
      const auto bytes = static_cast<int>(item.bytes);
      const bool receiving = item.way == direction::recv;
      MPI_Request* request =
          &batch.unfinished.emplace_back(round::entry{MPI_REQUEST_NULL, receiving}).request;
      if (receiving && probed_ != MPI_MESSAGE_NULL) {
        check_mpi(MPI_Imrecv(item.data, bytes, MPI_BYTE, &probed_, request), "MPI_Imrecv");
      } else if (receiving) {
        check_mpi(MPI_Irecv(item.data, bytes, MPI_BYTE, item.peer, item.tag, comm(), request),
                  "MPI_Irecv");
      } else {
        const auto send = item.way == direction::send ? MPI_Isend : MPI_Issend;
        check_mpi(send(item.data, bytes, MPI_BYTE, item.peer, item.tag, comm(), request),
                  "MPI_Isend");
      }
    }
  }

  /// Testing one request drives them all, so this stops at the first that is unfinished.
  static bool test(round& batch) {
    for (; !batch.unfinished.empty(); batch.unfinished.pop_back()) {
      int done = 0;
      check_mpi(MPI_Test(&batch.unfinished.back().request, &done, MPI_STATUS_IGNORE), "MPI_Test");
      if (done == 0) return false;
    }
    return true;
  }

  /// A send cannot be cancelled, nor can a receive that has matched. The latter gets a moment to
  /// finish, since it would otherwise write to its buffer later.
  static bool abandon(round& batch) noexcept {
    bool settled = true;
    if (batch.unfinished.empty() || !mpi_is_running()) return settled;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{200};
    for (auto& [request, receiving] : batch.unfinished) {
      if (request == MPI_REQUEST_NULL) continue;
      if (receiving) MPI_Cancel(&request);
      int done = 0;
      while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0 &&
             receiving && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
      }
      if (request == MPI_REQUEST_NULL) continue;
      MPI_Request_free(&request);
      settled = false;
    }
    batch.unfinished.clear();
    return settled;
  }

  /// Holds on to the message, whose source may not even be a rank here if it is a stray.
  std::optional<arrival> probe(int tag) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    check_mpi(MPI_Improbe(MPI_ANY_SOURCE, tag, comm(), &found, &message, &status), "MPI_Improbe");
    if (found == 0) return std::nullopt;
    probed_ = message;
    int bytes = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &bytes), "MPI_Get_count");
    return arrival{status.MPI_SOURCE, bytes};
  }

  void quarantine() noexcept { quarantined_ = true; }

 private:
  mpi_handle comm_;
  MPI_Message probed_ = MPI_MESSAGE_NULL;
  int rank_ = 0;
  int size_ = 1;
  bool quarantined_ = false;
};

}  // namespace rondo::detail
