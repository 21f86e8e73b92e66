#pragma once

// What the gradient exchanges share: a handle on the ranks, flat memory, and arithmetic on it.

#include <array>
#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "rondo/collective/broadcast.hpp"
#include "rondo/collective/executor.hpp"
#include "rondo/collective/sides.hpp"
#include "rondo/core/tensor.hpp"

namespace rondo::detail {

/// Any communicator's ranks for data in one space, so that a class need not know its type. Like
/// a request, it keeps the engines alive.
template <memory_space Space>
class ranks_in {
 public:
  using space_type = Space;

  template <communicator Comm>
  explicit ranks_in(const Comm& comm)
      : engine_{detail::engine_for<Space>(comm).shared_from_this()},
        host_engine_{detail::engine_for<host_space>(comm).shared_from_this()},
        host_{comm} {
    if constexpr (!Space::host_accessible) static_assert(detail::check_space<Space, Comm>());
  }

  int rank() const { return host_.rank(); }
  int size() const { return host_.size(); }
  const host_side& host() const { return host_; }
  executor<Space> on() const { return executor<Space>{*this}; }

  /// Runs the user's code in mid-step. If that throws, the other ranks would wait for this one and
  /// the step cannot be taken again, so the communicator fails, as it does for a reduction.
  template <std::invocable Work>
  void run_or_give_up(std::string_view role, const label& where, Work&& work) const {
    try {
      std::forward<Work>(work)();
    } catch (const std::exception& failure) {
      give_up(text(role, " threw: ", cause_of(failure)), where);
      throw;
    } catch (...) {
      give_up(text(role, " threw"), where);
      throw;
    }
  }

  friend driver& engine_of(const ranks_in& comm) { return *comm.engine_; }

 private:
  void give_up(std::string_view cause, const label& where) const {
    char nothing = 0;
    for (const host_side& side : std::array<host_side, 2>{host_side{*this}, host_}) {
      rondo::persistent_broadcast(side, nothing, 0, {}, where).give_up(cause);
    }
  }

  std::shared_ptr<driver> engine_;
  std::shared_ptr<driver> host_engine_;
  host_side host_;
};

template <element T, memory_space Space>
using dense_view = tensor_view<T, 1, Space>;

template <element T, memory_space Space>
dense_view<T, Space> stretch_of(const dense_view<T, Space>& all, index first, index count) {
  return {all.data() + first, {count}};
}

/// The type in which arithmetic on `T` is done.
template <real T>
using widened = std::conditional_t<half<T>, float, T>;

template <element T>
struct clear_elements {
  T* data;
  RONDO_HOST_DEVICE void operator()(std::int64_t i) const { data[i] = T{}; }
};

template <real T>
struct scale_elements {
  T* data;
  widened<T> factor;
  RONDO_HOST_DEVICE void operator()(std::int64_t i) const {
    data[i] = static_cast<T>(factor * static_cast<widened<T>>(data[i]));
  }
};

template <real To, real From>
struct add_elements {
  To* to;
  const From* from;
  widened<To> factor;
  RONDO_HOST_DEVICE void operator()(std::int64_t i) const {
    using wide = widened<To>;
    to[i] = static_cast<To>(static_cast<wide>(to[i]) + factor * static_cast<wide>(from[i]));
  }
};

template <element T, memory_space Space>
void clear_all(const executor<Space>& on, const dense_view<T, Space>& data) {
  on.for_each(data.size(), clear_elements<T>{data.data()});
}

/// A factor of 1 costs nothing, and one of 0 also clears NaNs.
template <real T, memory_space Space>
void scale_by(const executor<Space>& on, const dense_view<T, Space>& data, double factor) {
  if (factor == 1) return;
  if (factor == 0) return detail::clear_all(on, data);
  on.for_each(data.size(), scale_elements<T>{data.data(), static_cast<widened<T>>(factor)});
}

template <real To, element From, memory_space Space>
void add_scaled(const executor<Space>& on, const dense_view<From, Space>& from,
                const dense_view<To, Space>& to, double factor) {
  if (factor == 0) return;
  on.for_each(to.size(), add_elements<To, std::remove_const_t<From>>{
                             to.data(), from.data(), static_cast<widened<To>>(factor)});
}

template <element T, memory_space Space>
tensor<T, 1, Space> cleared_tensor(const executor<Space>& on, index count) {
  tensor<T, 1, Space> made{count};
  if constexpr (!Space::host_accessible) detail::clear_all(on, made.view());
  return made;
}

}  // namespace rondo::detail
