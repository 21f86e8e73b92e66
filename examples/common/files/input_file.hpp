// Reads a file, gzipped or not.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <zlib.h>

namespace examples {

/// The contents decide whether to decompress, not the name. Errors are `std::runtime_error`s that
/// start with the path.
class input_file {
 public:
  explicit input_file(std::filesystem::path path)
      : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb"), gzclose) {
    if (!file_) fail_with_errno();
    gzbuffer(file_.get(), piece_size / 4);
  }

  /// The next `limit` bytes, or as many as are left. Memory grows with what is really read, so
  /// `limit` may come from a header that lies.
  std::vector<std::uint8_t> read(std::size_t limit) {
    std::vector<std::uint8_t> bytes;
    while (bytes.size() < limit) {
      const std::size_t start = bytes.size();
      const std::size_t wanted = std::min<std::size_t>(limit - start, piece_size);
      bytes.resize(start + wanted);
      const std::size_t got = gzfread(&bytes[start], 1, wanted, file_.get());
      check();
      bytes.resize(start + got);
      if (got < wanted) break;
    }
    return bytes;
  }

  /// How much of the file, as it is stored, has been read.
  std::int64_t bytes_read() const { return gzoffset(file_.get()); }

  [[noreturn]] void fail(const std::string& problem) const {
    throw std::runtime_error(path_.string() + ": " + problem);
  }

 private:
  static constexpr unsigned piece_size = 1U << 20U;

  [[noreturn]] void fail_with_errno() const {
    const std::error_code error(errno, std::generic_category());
    fail("cannot read: " + error.message());
  }

  void check() const {
    int status = Z_OK;
    gzerror(file_.get(), &status);
    switch (status) {
      case Z_OK: return;
      case Z_ERRNO: fail_with_errno();
      case Z_MEM_ERROR: fail("not enough memory to decompress");
      case Z_BUF_ERROR: fail("truncated: the gzip data ends early");
      default: fail("corrupt gzip data");
    }
  }

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

}  // namespace examples
