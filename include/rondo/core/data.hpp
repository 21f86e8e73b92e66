#pragma once

// Decides what counts as data, and turns it into a view.

#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include "rondo/core/element.hpp"
#include "rondo/core/view.hpp"

namespace rondo {

/// The customization point for array types. Specialize it with a static `view` that takes the
/// object, const or not, and returns a `tensor_view` of its elements. If those outlive the object,
/// as a view's do, add `static constexpr bool borrowed = true` so that calls may write to a
/// temporary.
template <class T>
struct adapter {};

template <element T, std::size_t Rank, memory_space Space>
struct adapter<tensor_view<T, Rank, Space>> {
  static constexpr bool borrowed = true;
  static constexpr auto view(const tensor_view<T, Rank, Space>& data) noexcept { return data; }
};

namespace detail {

template <class T>
inline constexpr bool is_view = false;
template <element T, std::size_t Rank, memory_space Space>
inline constexpr bool is_view<tensor_view<T, Rank, Space>> = true;

template <class T>
concept any_view = is_view<std::remove_cvref_t<T>>;

template <class T>
concept adapted = requires(T& data) {
  { adapter<std::remove_cv_t<T>>::view(data) } -> any_view;
};

/// An accessor that computes its elements, rather than pointing at them, does not count.
template <class T>
concept mdspan_like = requires(T& data) {
  requires element<typename T::element_type>;
  requires std::same_as<typename T::reference, typename T::element_type&>;
  { data.data_handle() } -> std::convertible_to<typename T::element_type*>;
  { T::rank() } -> std::convertible_to<std::size_t>;
  data.extent(0);
  data.stride(0);
};

template <class T>
concept nested_array = std::rank_v<T> > 1 && element<std::remove_all_extents_t<T>>;

/// Something that describes memory elsewhere. Sending its own bytes would be a silent mistake.
template <class T>
concept handle =
    std::is_pointer_v<T> || std::is_member_pointer_v<T> || std::is_null_pointer_v<T> ||
    any_view<T> || std::ranges::borrowed_range<T> || requires(T& data) { data.data_handle(); } ||
    requires { typename std::iterator_traits<T>::iterator_category; };

template <class T>
concept element_range = std::ranges::contiguous_range<T&> && std::ranges::sized_range<T&> &&
                        element<std::remove_reference_t<std::ranges::range_reference_t<T&>>> &&
                        !handle<std::ranges::range_value_t<T&>>;

struct with_call_operator {
  void operator()() const;
};
template <class T>
struct call_probe : T, with_call_operator {};

/// The probe's operator is ambiguous exactly when T has one too, be it a template or overloaded.
template <class T>
concept function_object =
    std::is_class_v<T> && ((std::is_final_v<T> && requires { &T::operator(); }) ||
                           (!std::is_final_v<T> && !requires { &call_probe<T>::operator(); }));

template <class T>
concept plain_value = element<T> && !handle<T> && !std::ranges::range<T&> && !std::is_empty_v<T> &&
                      !std::is_base_of_v<not_data, T> && !function_object<T>;

template <class T>
concept array_like = adapted<T> || mdspan_like<T> || nested_array<T> || element_range<T>;

template <class T>
concept scalar = !array_like<std::remove_reference_t<T>> && plain_value<std::remove_cvref_t<T>>;

}  // namespace detail

/// Data that a call can take. In order: a type with an `adapter`, one shaped like `std::mdspan`,
/// a contiguous range or C array, and a scalar. Pointers, tags and callables are never data.
template <class T>
concept tensor_like = detail::array_like<std::remove_reference_t<T>> || detail::scalar<T>;

namespace detail {

template <class T>
  requires tensor_like<T> || element<T>
constexpr auto to_view(T& data) {
  if constexpr (adapted<T>) {
    return adapter<std::remove_cv_t<T>>::view(data);
  } else if constexpr (mdspan_like<T>) {
    using result = tensor_view<typename T::element_type, T::rank()>;
    typename result::shape_type extents{};
    typename result::shape_type strides{};
    if constexpr (T::rank() > 0) {
      for (std::size_t axis = 0; axis < T::rank(); ++axis) {
        extents[axis] = static_cast<index>(data.extent(axis));
        strides[axis] = static_cast<index>(data.stride(axis));
      }
    }
    return result{data.data_handle(), extents, strides};
  } else if constexpr (nested_array<T>) {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...> /*axes*/) {
      return rondo::view(reinterpret_cast<std::remove_all_extents_t<T>*>(&data),
                         {std::extent_v<T, Axis>...});
    }(std::make_index_sequence<std::rank_v<T>>{});
  } else if constexpr (element_range<T>) {
    return rondo::view(std::ranges::data(data), {std::ranges::size(data)});
  } else {
    return tensor_view<T, 0>{std::addressof(data), {}};
  }
}

/// An argument, as deduced by a forwarding reference, whose elements outlive the statement.
template <class T>
concept lasting = std::is_lvalue_reference_v<T> || requires {
  requires adapter<std::remove_cv_t<T>>::borrowed;
} || (!adapted<T> && (mdspan_like<T> || std::ranges::borrowed_range<T>));

struct in_place_tag {};

template <tensor_like T>
using view_of = decltype(detail::to_view(std::declval<T&>()));

template <tensor_like T>
using value_of = typename view_of<T>::value_type;

}  // namespace detail

/// Views any data. A single element gives a view of rank 0, which a reduction changes in place.
template <class T>
  requires tensor_like<T> || element<std::remove_reference_t<T>>
constexpr auto view(T&& data) {
  static_assert(!std::is_pointer_v<std::remove_cvref_t<T>>,
                "rondo: a pointer has no length: write rondo::view(pointer, {count})");
  static_assert(detail::lasting<T>,
                "rondo: a view of a temporary would dangle: give the data a name first");
  return detail::to_view(data);
}

/// As the input of a gather-like call: this rank's part is already in its place in the output.
inline constexpr detail::in_place_tag in_place{};

}  // namespace rondo
