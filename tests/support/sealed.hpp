#pragma once

// A transport whose memory the host cannot dereference, as it cannot a GPU's. Every allocation has
// two addresses: a sealed one, which faults when touched and is all that the engine sees, and an
// open one a fixed distance away, which only this transport and the tests' checks use.

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "rondo/transport/thread_link.hpp"

namespace test {

struct sealed_space {
  static constexpr bool host_accessible = false;
};

class vault {
 public:
  using index = rondo::detail::index;

  static vault& get() {
    static vault only;
    return only;
  }

  std::byte* allocate(index bytes) {
    const std::scoped_lock lock{mutex_};
    const auto rounded = std::bit_ceil(static_cast<std::size_t>(bytes + rondo::detail::cache_line));
    std::vector<std::byte*>& spare = spare_[rounded];
    if (spare.empty()) {
      if (used_ + rounded > span) throw std::bad_alloc{};
      spare.push_back(sealed_ + std::exchange(used_, used_ + rounded));
      sizes_[spare.back()] = rounded;
    }
    std::byte* taken = spare.back();
    spare.pop_back();
    return taken;
  }

  void release(std::byte* memory) {
    const std::scoped_lock lock{mutex_};
    spare_[sizes_.at(memory)].push_back(memory);
  }

  /// Throws for host memory, which a device could not have used either.
  template <rondo::element T>
  T* open(T* sealed) const {
    const auto* address = reinterpret_cast<const std::byte*>(sealed);
    if (address < sealed_ || address >= sealed_ + span) {
      throw std::logic_error{"the sealed transport was given memory that is not its own"};
    }
    return reinterpret_cast<T*>(sealed_ + span + (address - sealed_));
  }

 private:
  static constexpr std::size_t span = std::size_t{2} << 30U;

  vault()
      : sealed_{static_cast<std::byte*>(::mmap(
            nullptr, 2 * span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))} {
    if (sealed_ == MAP_FAILED || ::mprotect(sealed_ + span, span, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc{};
    }
  }

  std::byte* sealed_;
  std::size_t used_ = 0;
  std::mutex mutex_;
  std::map<std::size_t, std::vector<std::byte*>> spare_;
  std::map<std::byte*, std::size_t> sizes_;
};

/// Data and talk go over separate networks, as they do with a GPU.
class sealed_link {
 public:
  using space_type = sealed_space;
  using host_type = rondo::detail::thread_link;
  using round = host_type::round;
  using index = rondo::detail::index;
  using layout = rondo::detail::layout;
  using reducer = rondo::detail::reducer;

  static constexpr index tile_bytes = 4096;

  sealed_link(host_type talk, host_type data) : talk_{std::move(talk)}, data_{std::move(data)} {}

  int rank() const { return talk_.rank(); }
  int size() const { return talk_.size(); }
  host_type& host() { return talk_; }

  void start(round& batch, std::span<const rondo::detail::transfer> list) {
    for (rondo::detail::transfer item : list) {
      item.data = open(item.data);
      item.way = item.way == rondo::detail::direction::recv
                     ? item.way
                     : rondo::detail::direction::synchronous_send;
      data_.start(batch, {&item, 1});
    }
  }
  static bool test(const round& batch) { return host_type::test(batch); }
  bool abandon(round& batch) noexcept { return data_.abandon(batch); }

  static void pack(std::byte* to, const layout& from, index first, index count) {
    host_type::pack(open(to), open(from), first, count);
  }
  static void unpack(const layout& to, index first, index count, const std::byte* from) {
    host_type::unpack(open(to), first, count, open(from));
  }
  static void fill(const layout& to, const std::byte* value) {
    if (to.size > 0) host_type::fill(open(to), value);
  }
  static void widen(const reducer& kernels, std::byte* to, const std::byte* from, index count) {
    host_type::widen(kernels, open(to), open(from), count);
  }
  static void combine(const reducer& kernels, std::byte* to, const std::byte* left,
                      const std::byte* right, index count) {
    host_type::combine(kernels, open(to), open(left), open(right), count);
  }
  static void finish(const reducer& kernels, std::byte* to, std::byte* from, index count,
                     int contributors) {
    host_type::finish(kernels, open(to), open(from), count, contributors);
  }

 private:
  static std::byte* open(const std::byte* sealed) {
    return vault::get().open(const_cast<std::byte*>(sealed));
  }
  static layout open(layout data) {
    data.data = open(data.data);
    return data;
  }

  host_type talk_;
  host_type data_;
};

}  // namespace test

template <>
struct rondo::detail::allocator<test::sealed_space> {
  static std::byte* allocate(index bytes) { return test::vault::get().allocate(bytes); }
  static void release(std::byte* memory) noexcept { test::vault::get().release(memory); }
};
