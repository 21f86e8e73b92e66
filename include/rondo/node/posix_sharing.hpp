#pragma once

// Processes share POSIX shared memory. Its pages are reserved up front, so that a full /dev/shm is
// an error rather than a SIGBUS, and its name is gone once all have attached, so that a killed job
// leaves nothing behind.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <system_error>

#include "rondo/core/error.hpp"
#include "rondo/node/region.hpp"

namespace rondo::detail {

class shared_file {
 public:
  shared_file(const ticket& name, int flags) : descriptor_{::shm_open(name.data(), flags, 0600)} {
    if (descriptor_ < 0) throw std::system_error{errno, std::generic_category(), "shm_open"};
  }
  shared_file(const shared_file&) = delete;
  shared_file& operator=(const shared_file&) = delete;
  ~shared_file() { ::close(descriptor_); }

  void resize(index bytes) const {
    if (::ftruncate(descriptor_, bytes) != 0) {
      throw std::system_error{errno, std::generic_category(), "ftruncate"};
    }
  }

  /// Each rank reserves its own part, which puts the pages near its core.
  void reserve(part range) const {
    int code = EINTR;
    while (code == EINTR) code = ::posix_fallocate(descriptor_, range.first, range.count);
    if (code != 0) throw std::system_error{code, std::generic_category(), "posix_fallocate"};
  }

  std::shared_ptr<std::byte> map(index bytes) const {
    void* start =
        ::mmap(nullptr, to_size(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    if (start == MAP_FAILED) throw std::system_error{errno, std::generic_category(), "mmap"};
    return {static_cast<std::byte*>(start),
            [bytes](std::byte* mapped) { ::munmap(mapped, to_size(bytes)); }};
  }

 private:
  int descriptor_;
};

inline constexpr sharing posix_sharing{
    [](index bytes, ticket& issued) {
      // The ticket's address tells threads apart, and the clock tells containers apart.
      const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
      const auto salt = mix(reinterpret_cast<std::uintptr_t>(&issued), now);
      issued = {};
      text("/rondo-", ::getpid(), "-", salt).copy(issued.data(), issued.size() - 1);
      const shared_file file{issued, O_RDWR | O_CREAT | O_EXCL};
      std::shared_ptr<void> name{nullptr,
                                 [issued](void* /*nothing*/) { ::shm_unlink(issued.data()); }};
      file.resize(bytes);
      return name;
    },
    [](const ticket& issued, index bytes, part own) {
      const shared_file file{issued, O_RDWR};
      file.reserve(own);
      return file.map(bytes);
    }};

}  // namespace rondo::detail
