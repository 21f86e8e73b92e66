#pragma once

/// Marks a function that kernels may call too. It is empty unless a CUDA compiler reads it.
#if defined(__CUDACC__)
#define RONDO_HOST_DEVICE __host__ __device__
#else
#define RONDO_HOST_DEVICE
#endif

/// Asks for the next loop to be unrolled. nvcc's front end rejects GCC's pragma.
#if defined(__NVCC__)
#define RONDO_UNROLL(times)
#else
#define RONDO_PRAGMA(words) _Pragma(#words)
#define RONDO_UNROLL(times) RONDO_PRAGMA(GCC unroll times)
#endif

namespace rondo::detail {

/// `std::bit_cast`, which a kernel may not call.
template <class To, class From>
  requires(sizeof(To) == sizeof(From))
RONDO_HOST_DEVICE constexpr To bit_cast(const From& value) noexcept {
  return __builtin_bit_cast(To, value);
}

}  // namespace rondo::detail
