#pragma once

// What the tests of helpers, checkpoints and folders share.

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include <sys/resource.h>

#include "rondo/train/together.hpp"
#include "support/ranks.hpp"

namespace test::state {

namespace fs = std::filesystem;
namespace train = rondo::train;

/// Values that live in `Space`.
template <rondo::element T, rondo::memory_space Space>
class stored {
 public:
  stored(const any_communicator<Space>& comm, const std::vector<T>& values)
      : on_{comm}, data_{values.size()} {
    set(values);
  }

  void set(const std::vector<T>& values) { on_.copy(values, data_); }

  std::vector<T> get() const {
    std::vector<T> values(to_size(data_.size()));
    on_.copy(data_, values);
    return values;
  }

  rondo::tensor_view<T, 1, Space> flat() { return data_.view(); }

  template <std::size_t Rank>
  rondo::tensor_view<T, Rank, Space> shaped(const std::array<index, Rank>& extents,
                                            rondo::detail::order major = rondo::row_major) {
    return {data_.data(), extents, major};
  }

 private:
  rondo::executor<Space> on_;
  rondo::tensor<T, 1, Space> data_;
};

/// first, first + 1, ...
template <class T>
std::vector<T> counting(index count, index first = 0) {
  std::vector<T> values;
  values.reserve(to_size(count));
  for (index i = 0; i < count; ++i) values.push_back(static_cast<T>(first + i));
  return values;
}

/// A new folder, which stands for one rank's own disk.
class own_disk {
 public:
  own_disk() {
    std::string name = fs::temp_directory_path() / "rondo-test-XXXXXX";
    expect(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  own_disk(const own_disk&) = delete;
  own_disk& operator=(const own_disk&) = delete;
  ~own_disk() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path operator/(const fs::path& name) const { return path_ / name; }
  index entries() const { return std::distance(fs::directory_iterator{path_}, {}); }

 private:
  fs::path path_;
};

inline std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream{path, std::ios::binary}.rdbuf();
  return bytes.str();
}

inline void write_file(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream{path, std::ios::binary} << bytes;
}

/// Collective. While it lives, writes past `bytes` fail as on a full disk. Threads share the limit.
class small_disk {
 public:
  small_disk(const rondo::host_side& comm, rlim_t bytes) : comm_{comm} {
    expect(getrlimit(RLIMIT_FSIZE, &old_) == 0 && std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    rondo::barrier(comm_);
    const rlimit small{bytes, old_.rlim_max};
    expect(setrlimit(RLIMIT_FSIZE, &small) == 0);
    rondo::barrier(comm_);
  }
  small_disk(const small_disk&) = delete;
  small_disk& operator=(const small_disk&) = delete;
  ~small_disk() { setrlimit(RLIMIT_FSIZE, &old_); }

 private:
  rondo::host_side comm_;
  rlimit old_{};
};

}  // namespace test::state
