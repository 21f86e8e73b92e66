#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "rondo/call/driver.hpp"
#include "rondo/core/space.hpp"

namespace rondo {

/// As the colour of a split: this rank joins no new communicator, and gets an empty one.
inline constexpr int no_color = -0x7ffffff3;

namespace detail {

[[noreturn]] inline void refuse_empty() {
  refuse("this communicator is empty: it was moved from, or it left this rank out");
}

/// What host communicators have in common: each is the one owner of an engine.
class communicator_base {
 public:
  /// Where the data of its calls must be.
  using space_type = host_space;

  communicator_base() = default;
  explicit communicator_base(std::shared_ptr<driver> made) noexcept : engine_{std::move(made)} {}
  communicator_base(communicator_base&&) noexcept = default;
  communicator_base& operator=(communicator_base&&) noexcept = default;
  ~communicator_base() = default;

  /// False for a communicator that was moved from, or that left this rank out.
  explicit operator bool() const noexcept { return engine_ != nullptr; }

  int rank() const { return engine_of(*this).rank(); }
  int size() const { return engine_of(*this).size(); }
  /// This rank's place among the communicator's ranks on its node.
  int local_rank() const { return engine_of(*this).ranks().local_rank; }
  int local_size() const { return engine_of(*this).ranks().local_size(); }

  friend driver& engine_of(const communicator_base& comm) {
    if (!comm.engine_) refuse_empty();
    return *comm.engine_;
  }

 private:
  std::shared_ptr<driver> engine_;
};

}  // namespace detail

/// A group of ranks that rondo's calls work on. Its type picks the transport and the memory space.
template <class Comm>
concept communicator = memory_space<typename std::remove_cvref_t<Comm>::space_type> &&
                       requires(const std::remove_cvref_t<Comm>& comm) {
                         { comm.rank() } -> std::same_as<int>;
                         { comm.size() } -> std::same_as<int>;
                         { engine_of(comm) } -> std::convertible_to<detail::driver&>;
                       };

}  // namespace rondo
