#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include "rondo/core/error.hpp"

namespace rondo::detail {

inline void check_mpi(int code, std::string_view function) {
  if (code == MPI_SUCCESS) [[likely]]
    return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> message{};
  int length = 0;
  MPI_Error_string(code, message.data(), &length);
  throw transport_error{text(function, " failed: ", message.data())};
}

inline bool mpi_is_running() noexcept {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

/// Owns an `MPI_Comm`. It may outlive `MPI_Finalize`, which has then freed the communicator.
class mpi_handle {
 public:
  mpi_handle() = default;
  mpi_handle(mpi_handle&& other) noexcept : comm_{other.release()} {}
  mpi_handle& operator=(mpi_handle&& other) noexcept {
    std::swap(comm_, other.comm_);
    return *this;
  }
  ~mpi_handle() {
    if (comm_ != MPI_COMM_NULL && mpi_is_running()) MPI_Comm_free(&comm_);
  }

  MPI_Comm get() const noexcept { return comm_; }
  /// For the MPI call that makes the communicator.
  MPI_Comm* out() noexcept { return &comm_; }
  MPI_Comm release() noexcept { return std::exchange(comm_, MPI_COMM_NULL); }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// MPI reuses a freed communicator's identity, and would deliver its stray messages to the next
/// one. A slower rank may still send some, so the last few communicators wait here, and one that
/// has had mail by the end of its wait is never freed.
inline void retire(mpi_handle comm) noexcept {
  static std::mutex mutex;
  static std::array<std::optional<MPI_Comm>, 16> waiting;  // Nothing to destroy at exit.
  static std::size_t next = 0;
  if (comm.get() == MPI_COMM_NULL || !mpi_is_running()) return;
  const std::scoped_lock lock{mutex};
  std::optional<MPI_Comm> oldest = std::exchange(waiting[next++ % waiting.size()], comm.release());
  if (!oldest) return;
  int has_mail = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, *oldest, &has_mail, MPI_STATUS_IGNORE);
  if (has_mail == 0) MPI_Comm_free(&*oldest);
}

}  // namespace rondo::detail
