// Replaces a file in one step, so that a failure leaves the old one as it was.
#pragma once

#include <cerrno>
#include <concepts>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>

#include <rondo/rondo.hpp>

#include "raw_file.hpp"
#include "together.hpp"

namespace examples {

/// A new, empty file beside a target. It is removed unless it has taken the target's place.
class draft_file {
 public:
  explicit draft_file(const std::filesystem::path& target)
      : name_(target.string()),
        target_(resolve(target)),
        path_(target_.parent_path() / (".draft-" + std::to_string(std::random_device{}()))) {
    const raw_file created(path_, O_WRONLY | O_CREAT | O_EXCL, name_);
  }

  draft_file(const draft_file&) = delete;
  draft_file& operator=(const draft_file&) = delete;

  ~draft_file() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  const std::filesystem::path& path() const { return path_; }

  void publish() {
    struct stat old{};
    if (stat(target_.c_str(), &old) == 0) chmod(path_.c_str(), old.st_mode & 0777U);
    if (std::rename(path_.c_str(), target_.c_str()) != 0) fail_with_errno(name_, "write");
    path_.clear();
  }

 private:
  /// A rename would replace a link, a device or a read-only file without complaint.
  static std::filesystem::path resolve(const std::filesystem::path& target) {
    struct stat old{};
    if (stat(target.c_str(), &old) != 0) {
      if (errno != ENOENT) fail_with_errno(target.string(), "write");
      return std::filesystem::absolute(target);
    }
    if (!S_ISREG(old.st_mode)) {
      throw std::runtime_error(target.string() + ": cannot write: it is not a regular file");
    }
    if (access(target.c_str(), W_OK) != 0) fail_with_errno(target.string(), "write");
    return std::filesystem::canonical(target);
  }

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path path_;
};

namespace detail {

/// Rank 0 makes a draft, every rank writes to it, and rank 0 calls `finish`.
void write_draft(rondo::communicator auto& comm, const std::filesystem::path& target,
                 std::invocable<const raw_file&> auto write,
                 std::invocable<draft_file&> auto finish) {
  std::optional<draft_file> draft;
  together(comm, [&] {
    if (comm.rank() == 0) draft.emplace(target);
  });
  const std::string path = text_from(comm, draft ? draft->path().string() : "", 0);
  together(comm, [&] {
    const raw_file file(path, O_WRONLY, target.string());
    write(file);
    file.sync();
  });
  together(comm, [&] {
    if (draft) finish(*draft);
  });
}

}  // namespace detail

/// Collective, on a file system that the ranks share. Every rank calls `write`, which must not
/// communicate, on one new file, and that then replaces `target`. If any rank fails, all throw
/// `shared_error`, `target` is as it was, and no other file is left.
void replace_file(rondo::communicator auto& comm, const std::filesystem::path& target,
                  std::invocable<const raw_file&> auto write) {
  detail::write_draft(comm, target, write, [](draft_file& draft) { draft.publish(); });
}

/// Collective. Throws now, not after a long run, if `replace_file` could not make its file.
void check_writable(rondo::communicator auto& comm, const std::filesystem::path& target) {
  detail::write_draft(comm, target, [](const raw_file& /*file*/) {}, [](draft_file& /*draft*/) {});
}

}  // namespace examples
