#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

#include "rondo/api/arguments.hpp"

namespace rondo {
namespace detail {

/// `<rondo/nccl.hpp>` has the one for `device_space`.
template <memory_space Space>
struct shared_allocator {
  template <communicator Comm>
  static std::shared_ptr<void> allocate(const Comm& comm, element_type type, index count,
                                        const label& where) {
    static_assert(Space::host_accessible, "rondo: a shared_buffer on a GPU needs <rondo/nccl.hpp>");
    static_assert(space_of<Comm>::host_accessible,
                  "rondo: a shared_buffer on a GPU is a shared_buffer<T, rondo::device_space>");
    return engine_for<host_space>(comm, where).allocate_shared(type, count, where);
  }
};

}  // namespace detail

/// This rank's own elements, zero at first, in memory that collectives use without a copy.
///
/// On the host, the other ranks of its node can read it. An `allreduce`, `reduce`, `reduce_scatter`
/// or allgather on the same communicator reads its input there when every rank's lies in the same
/// buffer. Anywhere else it is an ordinary contiguous range.
///
/// In `device_space`, it belongs to an `nccl::communicator`, and is registered with NCCL. In a
/// collective of NCCL's own that has no root, or a broadcast, all ranks must pass the same part of
/// the same buffer, or all throw `mismatch_error`. Anywhere else it is ordinary device data.
template <element T, memory_space Space = host_space>
class shared_buffer {
 public:
  using value_type = T;  ///< The elements' type.

  /// An empty buffer.
  shared_buffer() = default;

  /// Collective: ranks agree on the element type and the count, or all throw `mismatch_error`.
  /// Destroying the buffer is not collective. On a GPU this waits for the stream, and the memory is
  /// freed when the communicator ends, or makes another buffer after all ranks have destroyed this.
  template <communicator Comm>
  shared_buffer(const Comm& comm, std::integral auto count, const label& where = {})
      : memory_{detail::shared_allocator<Space>::allocate(
            comm, detail::type_of<T>(), static_cast<detail::index>(count), where)},
        size_{static_cast<std::size_t>(count)} {}

  shared_buffer(shared_buffer&& other) noexcept
      : memory_{std::move(other.memory_)}, size_{std::exchange(other.size_, 0)} {}
  shared_buffer& operator=(shared_buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~shared_buffer() = default;

  /// The number of elements.
  std::size_t size() const noexcept { return size_; }
  /// Whether it has no elements.
  bool empty() const noexcept { return size_ == 0; }

  /// The first element.
  T* data() noexcept { return static_cast<T*>(memory_.get()); }
  const T* data() const noexcept { return static_cast<const T*>(memory_.get()); }

  /// On the host: the start of the elements, as a range.
  T* begin() noexcept
    requires Space::host_accessible
  {
    return data();
  }
  const T* begin() const noexcept
    requires Space::host_accessible
  {
    return data();
  }
  /// The end of that range.
  T* end() noexcept
    requires Space::host_accessible
  {
    return data() + size_;
  }
  const T* end() const noexcept
    requires Space::host_accessible
  {
    return data() + size_;
  }
  /// On the host: one element. The index is not checked.
  T& operator[](std::integral auto i) noexcept
    requires Space::host_accessible
  {
    return data()[i];
  }
  const T& operator[](std::integral auto i) const noexcept
    requires Space::host_accessible
  {
    return data()[i];
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace rondo
