// Eigen, set up for the examples. Include this rather than Eigen's own headers, so that every
// translation unit has the same settings.
#pragma once

#include <concepts>

// A product's packing buffers go on the stack up to this size. Under Eigen's own limit, 128 KiB,
// every training step would allocate.
#define EIGEN_STACK_ALLOCATION_LIMIT (2 << 20)

// GCC 12 warns about its own AVX-512 intrinsics once they are inlined, system headers or not.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

namespace examples {

/// Column-major. A batch has one sample a column, so that its leading samples are contiguous.
template <std::floating_point T>
using matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <std::floating_point T>
using matrix_ref = Eigen::Ref<matrix<T>>;

template <std::floating_point T>
using const_matrix_ref = Eigen::Ref<const matrix<T>>;

}  // namespace examples
