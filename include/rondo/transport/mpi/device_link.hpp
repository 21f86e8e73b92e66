#pragma once

// Device memory over MPI. MPI gets only bounce buffers and never the user's memory, since it cannot
// give back a send, and may not know every kind of memory that a kernel can read.

#include <mpi.h>

#if defined(OPEN_MPI) || defined(MVAPICH2_NUMVERSION)
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
#endif

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "rondo/transport/cuda/cuda_stream.hpp"
#include "rondo/transport/mpi/chunk_pipeline.hpp"

namespace rondo::detail {

/// Whether this process's MPI says that it takes device pointers. MPICH and its kin answer through
/// the one call, and Open MPI and MVAPICH2 through the other.
inline bool mpi_says_cuda_aware() {
#if defined(MPIX_GPU_SUPPORT_CUDA)
  int answer = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &answer) == MPI_SUCCESS && answer != 0;
#elif defined(MPIX_CUDA_AWARE_SUPPORT)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

/// A `data_link` whose rounds the host drives. Collectives, the user's messages and those of
/// exchanges have pipelines of their own, so none waits for another.
class mpi_device_link : public cuda_stream {
 public:
  struct transfer_state {
    const chunk_pipeline* pipeline;
    index last;  ///< The count of its chunks, up to this transfer's last.

    bool has_let_go() const noexcept { return pipeline->has_let_go(last); }
    bool awaits_stream() const noexcept { return pipeline->awaits_stream(last); }
    /// MPI may need a sender's calls to deliver, while a receive can be left to the stream.
    bool is_over() const noexcept {
      return pipeline->is_send() ? pipeline->has_ended(last) : has_let_go();
    }
  };
  using round = std::vector<transfer_state>;

  /// Takes over a communicator that nothing else uses. MPI may deliver an earlier one's stray
  /// messages to it, so its tags come from an `id` that its ranks share.
  mpi_device_link(mpi_handle comm, std::uint64_t id, bounce_space space, int gpu,
                  cudaStream_t stream)
      : cuda_stream{gpu, stream},
        mpi_{std::make_unique<mpi_link>(std::move(comm))},
        rank_{mpi_->rank()},
        size_{mpi_->size()},
        first_tag_{static_cast<int>(id % static_cast<std::uint64_t>(mpi_link::last_tag() - 1))},
        buffers_{space} {}
  mpi_device_link(const mpi_device_link&) = delete;
  mpi_device_link& operator=(const mpi_device_link&) = delete;
  ~mpi_device_link() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bounce_space space() const noexcept { return buffers_.space(); }

  /// For a collective.
  void start(round& batch, std::span<const transfer> list) {
    for (const transfer& item : list)
      batch.push_back(add(item.way, item.peer, first_tag_, flat(item.data, item.bytes, 1)));
    advance();
  }

  /// For a message, which may be strided. It begins in the next `advance`.
  void add_message(round& batch, direction way, int peer, const layout& data, bool in_exchange) {
    batch.push_back(add(way, peer, first_tag_ + (in_exchange ? 2 : 1), data));
  }

  /// Only `advance` moves a round.
  static bool test(round& batch) {
    while (!batch.empty() && batch.back().is_over()) batch.pop_back();
    return batch.empty();
  }

  /// MPI has none of a round's own memory.
  static bool abandon(round& batch) noexcept {
    batch.clear();
    return true;
  }

  /// Returns whether anything moved.
  bool advance() {
    bool moved = false;
    for (chunk_pipeline* each : busy_) moved = each->advance() || moved;
    std::erase_if(busy_, [](const chunk_pipeline* each) { return each->is_empty(); });
    return moved;
  }

  /// Whether MPI has delivered all that was sent.
  bool has_delivered() const noexcept {
    return std::ranges::none_of(busy_, &chunk_pipeline::is_send);
  }

  /// Gives up on all transfers. The communicator is never freed, since messages may yet come to it.
  void abort() noexcept {
    for (chunk_pipeline* each : std::exchange(busy_, {})) each->abandon();
    keep_for_ever(mpi_.release());
  }

 private:
  transfer_state add(direction way, int peer, int tag, const layout& data) {
    chunk_pipeline& pipeline =
        pipelines_
            .try_emplace({way, peer, tag}, chunk_pipeline::means{mpi_.get(), &buffers_, stream_},
                         way, peer, tag)
            .first->second;
    const bool was_empty = pipeline.is_empty();
    const index last = pipeline.add(data);
    if (was_empty && !pipeline.is_empty()) busy_.push_back(&pipeline);
    return {&pipeline, last};
  }

  std::unique_ptr<mpi_link> mpi_;
  int rank_;
  int size_;
  int first_tag_;
  bounce_buffers buffers_;
  std::map<std::tuple<direction, int, int>, chunk_pipeline> pipelines_;
  std::vector<chunk_pipeline*> busy_;
};

}  // namespace rondo::detail
