// The memory that calls work on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

#include <rondo/mpi.hpp>

#include "common/together.hpp"

namespace bench {

/// Bytes that start on a page, and whose pages are all in memory.
class buffer {
 public:
  /// Collective. Throws on all ranks if any is out of memory.
  buffer(const rondo::mpi::communicator& comm, std::int64_t bytes, bool shared) {
    const auto size = static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1));
    if (shared) {
      shared_ = rondo::shared_buffer<std::byte>(comm, size);
    } else {
      examples::together(comm, [&] { own_.reset(::operator new(size, page)); });
    }
    std::memset(data(), 0xff, size);
  }

  std::byte* data() { return own_ ? static_cast<std::byte*>(own_.get()) : shared_.data(); }

 private:
  static constexpr std::align_val_t page{4096};
  struct release {
    void operator()(void* memory) const { ::operator delete(memory, page); }
  };

  std::unique_ptr<void, release> own_;
  rondo::shared_buffer<std::byte> shared_;
};

struct buffers {
  /// Collective.
  buffers(rondo::mpi::communicator& comm, std::int64_t bytes, bool shared)
      : input{comm, bytes, shared}, output{comm, bytes, shared} {}

  buffer input;
  buffer output;
};

}  // namespace bench
