// A file that is read and written at byte offsets, so that many ranks can share it.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace examples {

/// Throws a `std::runtime_error` such as "u.npy: cannot write: No space left on device".
[[noreturn]] inline void fail_with_errno(const std::string& name, const char* action) {
  const std::error_code error(errno, std::generic_category());
  throw std::runtime_error(name + ": cannot " + action + ": " + error.message());
}

/// Errors are `std::runtime_error`s that start with the file's name.
class raw_file {
 public:
  /// Opens a regular file for reading. It does not wait for the other end of a pipe.
  explicit raw_file(const std::filesystem::path& path)
      : raw_file(path, O_RDONLY | O_NONBLOCK, path.string()) {
    if (!S_ISREG(status().st_mode)) fail("cannot read: it is not a regular file");
  }

  /// Opens a file with the `flags` of `open`. Errors call it `name`.
  raw_file(const std::filesystem::path& path, int flags, std::string name)
      : name_(std::move(name)), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail_with_errno(name_, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
  }

  raw_file(raw_file&& other) noexcept
      : name_(std::move(other.name_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  raw_file& operator=(raw_file&&) = delete;

  ~raw_file() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  std::int64_t size() const { return status().st_size; }

  /// Fills all of `bytes`, or throws.
  void read(std::int64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_with_errno(name_, "read");
      if (count == 0) fail("truncated: it ends after " + std::to_string(size()) + " bytes");
      bytes = bytes.subspan(static_cast<std::size_t>(count));
      offset += count;
    }
  }

  void write(std::int64_t offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_with_errno(name_, "write");
      bytes = bytes.subspan(static_cast<std::size_t>(count));
      offset += count;
    }
  }

  /// Waits for the disk. A network file system may report a failed write only now.
  void sync() const {
    if (fsync(descriptor_) != 0) fail_with_errno(name_, "write");
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw std::runtime_error(name_ + ": " + problem);
  }

 private:
  struct stat status() const {
    struct stat found{};
    if (fstat(descriptor_, &found) != 0) fail_with_errno(name_, "read");
    return found;
  }

  std::string name_;
  int descriptor_;
};

}  // namespace examples
