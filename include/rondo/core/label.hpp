#pragma once

#include <concepts>
#include <source_location>
#include <string_view>

#include "rondo/core/element.hpp"

namespace rondo {

/// Where a call was made and, if it has one, a name that all ranks must agree on. A wrapper
/// around rondo takes `rondo::label where = {}` and passes it on, so that errors show its own
/// caller's line. The name is borrowed; calls that outlive their statement copy it.
class label : detail::not_data {
 public:
  constexpr label(std::source_location where = std::source_location::current()) noexcept
      : where_{where} {}

  template <class Name>
    requires std::convertible_to<const Name&, std::string_view>
  constexpr label(const Name& name, std::source_location where = std::source_location::current())
      : name_{name}, where_{where} {}

  constexpr std::string_view name() const noexcept { return name_; }
  constexpr std::source_location where() const noexcept { return where_; }

 private:
  std::string_view name_;
  std::source_location where_;
};

}  // namespace rondo
