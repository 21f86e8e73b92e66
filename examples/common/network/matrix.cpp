// Matrix products on the host: by BLIS where the build has found it, and otherwise by Eigen.
//
// A batch of 32 uses each weight only 32 times. Eigen first copies the weights into panels, which
// so little use does not repay, while BLIS multiplies thin matrices where they lie.
#include "matrix.hpp"

#include <concepts>

#ifdef EXAMPLES_BLIS
#include <blis.h>
#else
// A product's panels go on the stack up to this size. Under Eigen's own limit, 128 KiB, every
// training step would allocate.
#define EIGEN_STACK_ALLOCATION_LIMIT (2 << 20)

// GCC 12 warns about its own AVX-512 intrinsics once they are inlined, system headers or not.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#endif

namespace examples {

#ifdef EXAMPLES_BLIS

template <std::floating_point T>
void multiply_on_host(const factor<T>& left, const factor<T>& right, const matrix<T>& result) {
  const auto form = [](const factor<T>& each) {
    return each.transposed ? BLIS_TRANSPOSE : BLIS_NO_TRANSPOSE;
  };
  const auto call = [&](auto gemm) {
    T one = 1;
    T zero = 0;
    // BLIS 0.9 declares nothing const.
    gemm(form(left), form(right), result.rows, result.columns, left.columns(), &one,
         const_cast<T*>(left.stored.data), left.stored.columns, 1,
         const_cast<T*>(right.stored.data), right.stored.columns, 1, &zero, result.data,
         result.columns, 1);
  };
  if constexpr (std::same_as<T, float>) {
    call(bli_sgemm);
  } else {
    call(bli_dgemm);
  }
}

#else

template <std::floating_point T>
void multiply_on_host(const factor<T>& left, const factor<T>& right, const matrix<T>& result) {
  using by_rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto mapped = [](const auto& each) {
    return by_rows::Map(each.data, each.rows, each.columns);
  };
  const auto with = [&](const factor<T>& each, auto use) {
    if (each.transposed) {
      use(mapped(each.stored).transpose());
    } else {
      use(mapped(each.stored));
    }
  };
  with(left, [&](const auto& a) {
    with(right, [&](const auto& b) { mapped(result).noalias() = a * b; });
  });
}

#endif

template void multiply_on_host(const factor<float>&, const factor<float>&, const matrix<float>&);
template void multiply_on_host(const factor<double>&, const factor<double>&, const matrix<double>&);

}  // namespace examples
