#pragma once

// Runs a loop body at the widest vectors that this processor has. The user's flags may vectorize
// nothing, so bodies are written with vector extensions and compiled once per instruction set.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "rondo/core/element.hpp"

namespace rondo::detail {

enum class instructions : std::uint8_t { portable, avx2, avx512 };

inline instructions best_instructions() {
#if defined(__x86_64__)
  // Every processor with AVX2 has F16C, and compilers differ on whether one may ask for it.
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
    return instructions::avx512;
  }
  if (__builtin_cpu_supports("avx2")) return instructions::avx2;
#endif
  return instructions::portable;
}

template <class T>
concept lane = std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, bool>;

template <lane T, int Lanes>
struct vector_type {
  using type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

/// Passed only by reference, since by value the calling convention depends on the flags.
template <lane T, int Lanes>
using vec = typename vector_type<T, Lanes>::type;

/// A loop body. `run<Lanes>(i)` handles elements [i, i + Lanes), the widest of `lane_bytes` each.
template <class Body>
concept vector_body = requires(const Body& body) {
  Body::lane_bytes;
  body.template run<1>(index{});
};

template <int Bytes, vector_body Body>
[[gnu::always_inline]] inline void vector_loop(const Body& body, index count) {
  constexpr int lanes = Bytes / Body::lane_bytes;
  index i = 0;
  for (; i + index{2} * lanes <= count; i += index{2} * lanes) {
    body.template run<lanes>(i);
    body.template run<lanes>(i + lanes);
  }
  for (; i < count; ++i) body.template run<1>(i);
}

#if defined(__x86_64__)
template <vector_body Body>
[[gnu::target("avx2,f16c")]] void avx2_loop(const Body& body, index count) {
  vector_loop<32>(Body{body}, count);  // A copy, which stores through its pointers cannot change.
}

template <vector_body Body>
[[gnu::target("avx512f,avx512bw,avx512dq")]] void avx512_loop(const Body& body, index count) {
  vector_loop<64>(Body{body}, count);
}
#endif

template <vector_body Body>
void vectorized(const Body& body, index count, [[maybe_unused]] instructions set) {
#if defined(__x86_64__)
  if (set == instructions::avx512) return avx512_loop(body, count);
  if (set == instructions::avx2) return avx2_loop(body, count);
#endif
  vector_loop<16>(Body{body}, count);
}

}  // namespace rondo::detail
