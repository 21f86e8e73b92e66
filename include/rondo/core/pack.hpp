#pragma once

// Copies between strided host data and dense memory.

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "rondo/core/layout.hpp"

namespace rondo::detail {

template <std::size_t Size>
void copy_each(std::byte* to, index to_step, const std::byte* from, index from_step, index count) {
  for (index i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, Size);
}

/// Copies elements of `size` bytes that lie the given numbers of bytes apart.
inline void copy_run(std::byte* to, index to_step, const std::byte* from, index from_step,
                     index count, index size) {
  if (to_step == from_step) return copy_bytes(to, from, count * size);
  switch (size) {
    case 1: return copy_each<1>(to, to_step, from, from_step, count);
    case 2: return copy_each<2>(to, to_step, from, from_step, count);
    case 4: return copy_each<4>(to, to_step, from, from_step, count);
    case 8: return copy_each<8>(to, to_step, from, from_step, count);
    case 16: return copy_each<16>(to, to_step, from, from_step, count);
    default:
      for (index i = 0; i < count; ++i) copy_bytes(to + i * to_step, from + i * from_step, size);
  }
}

/// Walks elements [first, first + count) of the part of `data` that starts at `base` and spans the
/// axes from `axis` on, `part` elements in all. Copies them into `dense`, or out of it.
inline void copy_strided(const layout& data, int axis, std::byte* base, index part, index first,
                         index count, std::byte* dense, bool into_dense) {
  const index size = data.element_size;
  const index step = data.extents[axis] > 1 ? data.strides[axis] * size : size;
  if (part == data.extents[axis]) {
    std::byte* start = base + first * step;
    return into_dense ? copy_run(dense, size, start, step, count, size)
                      : copy_run(start, step, dense, size, count, size);
  }
  int inner = axis + 1;
  while (data.extents[inner] == 1) ++inner;
  const index row = part / data.extents[axis];
  const index inner_step = data.strides[inner] * size;
  for (index i = first / row, skip = first % row; count > 0; ++i, skip = 0) {
    const index taken = std::min(row - skip, count);
    if (row != data.extents[inner]) {
      copy_strided(data, inner, base + i * step, row, skip, taken, dense, into_dense);
    } else if (into_dense) {
      copy_run(dense, size, base + i * step + skip * inner_step, inner_step, taken, size);
    } else {
      copy_run(base + i * step + skip * inner_step, inner_step, dense, size, taken, size);
    }
    dense += taken * size;
    count -= taken;
  }
}

/// Copies `count` elements of `from`, starting at number `first`, into dense memory.
inline void pack(std::byte* to, const layout& from, index first, index count) {
  if (count <= 0) return;
  if (from.dense) return copy_bytes(to, from.at(first), count * from.element_size);
  copy_strided(from, 0, from.data, from.size, first, count, to, true);
}

/// The reverse of `pack`.
inline void unpack(const layout& to, index first, index count, const std::byte* from) {
  if (count <= 0) return;
  if (to.dense) return copy_bytes(to.at(first), from, count * to.element_size);
  copy_strided(to, 0, to.data, to.size, first, count, const_cast<std::byte*>(from), false);
}

}  // namespace rondo::detail
