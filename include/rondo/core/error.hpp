#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rondo {

/// The base of everything that rondo throws. `what()` starts with "rondo: ".
class error : public std::runtime_error {
 public:
  explicit error(const std::string& message) : std::runtime_error{"rondo: " + message} {}
};

/// A rank passed something that cannot work. In a collective, every rank gets this error, no
/// buffer has changed, and the communicator stays usable.
class argument_error : public error {
 public:
  using error::error;
};

/// Ranks made calls that do not belong together. No buffer has changed, and the communicator
/// stays usable.
class mismatch_error : public error {
 public:
  using error::error;
};

/// A wait outlasted `options::timeout`. The communicator has failed.
class timeout_error : public error {
 public:
  using error::error;
};

/// The transport or a peer has failed, and the communicator with it.
class transport_error : public error {
 public:
  using error::error;
};

namespace detail {

template <class T>
concept printable = std::integral<T> || std::convertible_to<const T&, std::string_view>;

/// Joins strings and integers, without the cost of including a stream.
template <printable... Parts>
[[gnu::cold, gnu::noinline]] std::string text(const Parts&... parts) {
  std::string joined;
  const auto append = [&]<printable Part>(const Part& part) {
    if constexpr (std::integral<Part>) {
      joined += std::to_string(part);
    } else {
      joined += part;
    }
  };
  (append(parts), ...);
  return joined;
}

/// An error's message without the prefix, for quoting it in another.
inline std::string_view cause_of(const std::exception& failure) {
  constexpr std::string_view prefix = "rondo: ";
  const std::string_view message = failure.what();
  return message.starts_with(prefix) ? message.substr(prefix.size()) : message;
}

template <printable... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Parts... parts) {
  throw argument_error{text(parts...)};
}

}  // namespace detail
}  // namespace rondo
