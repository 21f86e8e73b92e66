// Reads a text file, gzipped or not, a line at a time and as UTF-8.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <iconv.h>

#include "input_file.hpp"

namespace examples {

/// Lines end in LF, CRLF or CR. Errors are `std::runtime_error`s that start with the path.
class text_lines {
 public:
  static constexpr std::size_t longest = std::size_t{16} << 20U;

  /// A byte-order mark overrules `encoding`, which is a name that iconv knows.
  /// `advice` is for a file that is in another.
  text_lines(const std::filesystem::path& path, const std::string& encoding,
             const char* advice =
                 "save the file as CSV in UTF-8, or name its encoding, such as "
                 "--encoding windows-1252")
      : file_(path), advice_(advice) {
    read_bytes();
    const bool wide = bytes_.starts_with("\xff\xfe") || bytes_.starts_with("\xfe\xff");
    encoding_ = wide ? "UTF-16" : encoding;
    if (bytes_.starts_with("\xef\xbb\xbf")) {
      bytes_.erase(0, 3);
      encoding_ = "UTF-8";
    }
    void* const opened = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) fail("unknown encoding '" + encoding + "'");
    decoder_.reset(opened);
  }

  /// Reads a line without its ending, or returns false after the last.
  bool next(std::string& line) {
    line.clear();
    while (used_ < text_.size() || decode()) {
      if (after_return_ && text_[used_] == '\n') ++used_;
      const std::string_view rest = std::string_view(text_).substr(used_);
      const auto end =
          std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r' || c == '\0'; });
      line.append(rest.begin(), end);
      used_ += static_cast<std::size_t>(end - rest.begin());
      after_return_ = end != rest.end() && *end == '\r';
      if (line.size() > longest) fail_at(count_ + 1, "it is longer than 16 MiB");
      if (end == rest.end()) continue;
      if (*end == '\0') fail_on_encoding();
      ++used_;
      ++count_;
      return true;
    }
    count_ += line.empty() ? 0 : 1;
    return !line.empty();
  }

  std::int64_t bytes_read() const { return file_.bytes_read(); }

  [[noreturn]] void fail(const std::string& problem) const { file_.fail(problem); }

  [[noreturn]] void fail_at(std::int64_t line, const std::string& problem) const {
    fail("line " + std::to_string(line) + ": " + problem);
  }

 private:
  bool read_bytes() {
    const std::vector<std::uint8_t> more = file_.read(1U << 16U);
    bytes_.append(more.begin(), more.end());
    return !more.empty();
  }

  /// Stops before a bad byte, so that the lines above it are counted by the time it is refused.
  bool decode() {
    if (!read_bytes() && bytes_.empty()) return false;
    text_.resize(4 * bytes_.size());
    char* in = bytes_.data();
    char* out = text_.data();
    std::size_t unread = bytes_.size();
    std::size_t room = text_.size();
    iconv(decoder_.get(), &in, &unread, &out, &room);
    if (unread == bytes_.size()) fail_on_encoding();
    bytes_.erase(0, bytes_.size() - unread);
    text_.resize(text_.size() - room);
    used_ = 0;
    return !text_.empty() || decode();
  }

  [[noreturn]] void fail_on_encoding() const {
    fail_at(count_ + 1, "it is not " + encoding_ + " text; " + advice_);
  }

  input_file file_;
  const char* advice_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::string bytes_;
  std::string text_;
  std::size_t used_ = 0;
  bool after_return_ = false;
  std::int64_t count_ = 0;
};

}  // namespace examples
