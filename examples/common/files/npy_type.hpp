// NumPy's real element types, and their conversion to double.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace examples {
namespace detail {

template <std::regular T>
T load(const std::byte* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <std::convertible_to<double> T>
double decode_number(const std::byte* bytes) {
  return static_cast<double>(load<T>(bytes));
}

inline double decode_bool(const std::byte* bytes) { return *bytes == std::byte{0} ? 0 : 1; }

inline double decode_half(const std::byte* bytes) {
  using limits = std::numeric_limits<double>;
  const int bits = load<std::uint16_t>(bytes);
  const int exponent = bits / 1024 % 32;
  const int fraction = bits % 1024;
  const double sign = bits < 0x8000 ? 1 : -1;
  if (exponent == 31) return fraction == 0 ? sign * limits::infinity() : limits::quiet_NaN();
  return sign *
         (exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25));
}

}  // namespace detail

struct npy_type {
  std::int64_t size = 0;
  bool swapped = false;  ///< Its byte order is not this machine's.
  double (*decode)(const std::byte*) = nullptr;

  /// From a name such as "<f8". Nothing, unless it is a float, an integer or a boolean.
  static std::optional<npy_type> named(std::string_view name) {
    struct entry {
      char kind;
      std::int64_t size;
      double (*decode)(const std::byte*);
    };
    using detail::decode_number;
    static constexpr auto known = std::to_array<entry>({
        {'b', 1, detail::decode_bool},
        {'i', 1, decode_number<std::int8_t>},
        {'i', 2, decode_number<std::int16_t>},
        {'i', 4, decode_number<std::int32_t>},
        {'i', 8, decode_number<std::int64_t>},
        {'u', 1, decode_number<std::uint8_t>},
        {'u', 2, decode_number<std::uint16_t>},
        {'u', 4, decode_number<std::uint32_t>},
        {'u', 8, decode_number<std::uint64_t>},
        {'f', 2, detail::decode_half},
        {'f', 4, decode_number<float>},
        {'f', 8, decode_number<double>},
        // The file does not say which long double it holds; NumPy too takes it for the machine's.
        {'f', sizeof(long double), decode_number<long double>},
    });
    const bool foreign = name.starts_with(std::endian::native == std::endian::little ? '>' : '<');
    if (name.find_first_of("<>|=") == 0) name.remove_prefix(1);
    for (const entry& each : known) {
      if (name == each.kind + std::to_string(each.size)) {
        return npy_type{each.size, foreign, each.decode};
      }
    }
    return std::nullopt;
  }

  /// The value of one element. It may reorder the bytes.
  double take(std::byte* element) const {
    if (swapped) std::reverse(element, element + size);
    return decode(element);
  }
};

/// What a type that `npy_type` does not know holds, for a message.
inline std::string npy_kind_words(std::string_view name) {
  const std::size_t kind = name.find_first_not_of("<>|=");
  switch (kind == std::string_view::npos ? '?' : name[kind]) {
    case 'c': return "complex numbers";
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "times";
    case 'V': return "raw bytes";
    default: return "unknown";
  }
}

}  // namespace examples
