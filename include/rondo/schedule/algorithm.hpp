#pragma once

// What makes a type an algorithm, and how its schedule for an operation is found.

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "rondo/base/hash.hpp"
#include "rondo/base/operation.hpp"
#include "rondo/data/data.hpp"
#include "rondo/schedule/schedule.hpp"

namespace rondo {

/// An empty type with a `name`, and a nested `schedule::definition` for each operation that it
/// serves, named after the operation. Ranks must agree on the name.
template <class T>
concept algorithm = std::is_empty_v<std::remove_cvref_t<T>> &&
                    !detail::function_object<std::remove_cvref_t<T>> && requires {
                      { std::remove_cvref_t<T>::name } -> std::convertible_to<std::string_view>;
                    };

/// Lets rondo pick by operation, size, ranks and placement, as it does when none is named.
struct automatic {
  /// The name that ranks agree on.
  static constexpr std::string_view name = "automatic";
};

/// Hands a call on device data to NCCL's own collective, even where its arithmetic falls short of
/// rondo's. On MPI it hands over the step between the nodes of a blocking allreduce, reduce or
/// broadcast, where MPI's result is what rondo promises. Any other call is as with `automatic`.
struct native {
  /// The name that ranks agree on.
  static constexpr std::string_view name = "native";
};

/// For an `allreduce` with `sum`: each element of the result is the exact sum, rounded once, so its
/// bits depend on neither the order of the ranks nor their placement. rondo picks the route.
struct reproducible {
  /// The name that ranks agree on.
  static constexpr std::string_view name = "reproducible";
};

/// An algorithm of rondo's that is chosen at run time, by a name that `algorithms_for` gives, or
/// "automatic". It agrees with the type of that name. A call that cannot take it throws
/// `argument_error` on all ranks.
class named_algorithm : detail::not_data {
 public:
  /// An empty name is "automatic" too.
  explicit named_algorithm(std::string_view name = {})
      : name_{name == automatic::name ? "" : name} {}

  /// Whether it lets rondo pick.
  bool is_automatic() const noexcept { return name_.empty(); }
  /// The name that ranks agree on.
  std::string_view name() const noexcept {
    return is_automatic() ? automatic::name : std::string_view{name_};
  }

 private:
  std::string name_;
};

namespace detail {

/// How often a distance of 1 must double to span this many ranks.
constexpr int doublings(int size) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(size - 1)));
}

template <operation Kind>
using kind_tag = std::integral_constant<operation, Kind>;

// Where every rank knows the counts, an uneven operation runs the even one's schedule. A barrier is
// an allreduce whose result nobody reads.
// clang-format off
template <algorithm A> typename A::allreduce nested(A, kind_tag<operation::allreduce>);
template <algorithm A> typename A::allreduce nested(A, kind_tag<operation::barrier>);
template <algorithm A> typename A::reduce nested(A, kind_tag<operation::reduce>);
template <algorithm A> typename A::inclusive_scan nested(A, kind_tag<operation::inclusive_scan>);
template <algorithm A> typename A::exclusive_scan nested(A, kind_tag<operation::exclusive_scan>);
template <algorithm A> typename A::broadcast nested(A, kind_tag<operation::broadcast>);
template <algorithm A> typename A::gather nested(A, kind_tag<operation::gather>);
template <algorithm A> typename A::scatter nested(A, kind_tag<operation::scatter>);
template <algorithm A> typename A::allgather nested(A, kind_tag<operation::allgather>);
template <algorithm A> typename A::alltoall nested(A, kind_tag<operation::alltoall>);
template <algorithm A> typename A::reduce_scatter nested(A, kind_tag<operation::reduce_scatter>);
template <algorithm A> typename A::gatherv nested(A, kind_tag<operation::gatherv>);
template <algorithm A> typename A::scatterv nested(A, kind_tag<operation::scatterv>);
template <algorithm A> typename A::allgather nested(A, kind_tag<operation::allgatherv>);
template <algorithm A> typename A::alltoallv nested(A, kind_tag<operation::alltoallv>);
template <algorithm A> typename A::reduce_scatter nested(A, kind_tag<operation::reduce_scatterv>);
// clang-format on

template <algorithm A, operation Kind>
using schedule_for = decltype(detail::nested(A{}, kind_tag<Kind>{}));

template <class A, operation Kind>
concept serves = schedule::definition<schedule_for<A, Kind>>;

/// A schedule without its type.
struct any_schedule {
  std::string_view name;
  std::uint64_t hash;
  bool ordered;
  schedule::outline (*plan)(int size);
  void (*round)(const schedule::position& at, schedule::steps& out);
  /// Whether its first rounds on so many ranks have the partners of the check's, and it writes no
  /// output before the last of those. It may be null.
  bool (*piggybacks)(int size) = nullptr;
  bool combines_once = false;

  constexpr bool is_native() const { return plan == nullptr; }
};

template <schedule::definition Schedule>
constexpr auto piggyback_test() -> bool (*)(int) {
  if constexpr (std::derived_from<Schedule, schedules::piggyback>) return Schedule::piggybacks;
  return nullptr;
}

inline constexpr any_schedule native_schedule{native::name, mix(0, native::name), false, nullptr,
                                              nullptr};

template <algorithm A, operation Kind>
  requires serves<A, Kind>
inline constexpr any_schedule erased_schedule{
    A::name,
    mix(0, std::string_view{A::name}),
    schedule::keeps_order<schedule_for<A, Kind>>,
    [](int size) { return schedule_for<A, Kind>::plan(size); },
    [](const schedule::position& at, schedule::steps& out) {
      schedule_for<A, Kind>::round(at, out);
    },
    piggyback_test<schedule_for<A, Kind>>(),
    schedule::has_one_owner<schedule_for<A, Kind>>};

/// An algorithm's schedule for an operation with private counts.
template <algorithm A>
const any_schedule& schedule_for_parts(operation kind) {
  if (kind == operation::gatherv) return erased_schedule<A, operation::gatherv>;
  if (kind == operation::scatterv) return erased_schedule<A, operation::scatterv>;
  return erased_schedule<A, operation::alltoallv>;
}

}  // namespace detail
}  // namespace rondo
