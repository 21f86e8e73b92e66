// TensorFlow's record format: a length of 8 bytes, its checksum, the payload, and its checksum. A
// checksum is a masked CRC-32C of 4 bytes. Numbers are little-endian.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <isa-l/crc.h>

#include "byte_source.hpp"
#include "tally.hpp"
#include "text.hpp"

namespace storage::tfrecord {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::int64_t framing_size = 16;

class checksum {
 public:
  /// Less than 2 GiB at a time.
  checksum& add(std::span<const std::byte> bytes) {
    // ISA-L only reads the bytes, and leaves both inversions to its caller.
    auto* first = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state_ = crc32_iscsi(first, static_cast<int>(bytes.size()), state_);
    return *this;
  }

  std::uint32_t masked() const { return std::rotr(~state_, 15) + 0xa282ead8U; }

 private:
  std::uint32_t state_ = ~0U;
};

template <std::unsigned_integral Number>
std::array<std::byte, sizeof(Number)> bytes_of(Number value) {
  return std::bit_cast<std::array<std::byte, sizeof(Number)>>(value);
}

template <std::unsigned_integral Number>
Number read_number(byte_source& source, tally& sums) {
  std::array<std::byte, sizeof(Number)> bytes{};
  source.take(std::ssize(bytes), sums, [next = bytes.begin()](auto piece) mutable {
    next = std::ranges::copy(piece, next).out;
  });
  return std::bit_cast<Number>(bytes);
}

/// Reads and checks one record, and returns the size of its payload.
inline std::int64_t read(byte_source& source, tally& sums) {
  const std::int64_t start = source.offset();
  const std::int64_t room = source.left() - framing_size;
  if (room < 0) source.fail(start, text("truncated record: only ", source.left(), " bytes left"));

  const auto length = read_number<std::uint64_t>(source, sums);
  if (read_number<std::uint32_t>(source, sums) != checksum{}.add(bytes_of(length)).masked()) {
    source.fail(start,
                text("corrupt record: its length fails the checksum",
                     start == 0 ? " (is it compressed, or does it need --record-size?)" : ""));
  }
  if (std::cmp_greater(length, room)) {
    source.fail(start, text("truncated record: it has ", length,
                            " bytes of data, and the file has room for ", room));
  }

  checksum found;
  source.take(static_cast<std::int64_t>(length), sums, [&](auto piece) { found.add(piece); });
  if (read_number<std::uint32_t>(source, sums) != found.masked()) {
    source.fail(start, "corrupt record: its data fails the checksum");
  }
  return static_cast<std::int64_t>(length);
}

inline void append(std::vector<std::byte>& file, std::span<const std::byte> payload) {
  const auto put = [&](std::span<const std::byte> field) {
    file.insert(file.end(), field.begin(), field.end());
    for (const std::byte each : bytes_of(checksum{}.add(field).masked())) file.push_back(each);
  };
  put(bytes_of(std::uint64_t{payload.size()}));
  put(payload);
}

}  // namespace storage::tfrecord
