// cuBLAS's products, computed by Eigen when their stream reaches them.

#include <Eigen/Core>
#include <algorithm>

#include "arena.hpp"
#include "cublas_v2.h"
#include "stream.hpp"

using namespace standin::detail;

namespace {

struct context {
  int device;
  cudaStream_t on = nullptr;
};

using contexts = registry<cublasHandle_t, context>;

/// A matrix in device memory, stored by columns. A vector is one row.
struct operand {
  const float* data;
  int rows, columns, leading;

  auto map() const {
    return Eigen::Map<Eigen::MatrixXf, 0, Eigen::OuterStride<>>(
        const_cast<float*>(data), rows, columns, Eigen::OuterStride<>(leading));
  }

  Eigen::MatrixXf read(bool transposed) const {
    return transposed ? Eigen::MatrixXf(map().transpose()) : Eigen::MatrixXf(map());
  }

  void check(const char* role) const {
    if (rows < 0 || columns < 0 || leading < std::max(rows, 1)) {
      refuse(CUBLAS_STATUS_INVALID_VALUE, "the ", role, " has a bad size or stride");
    }
    if (rows == 0 || columns == 0) return;
    const size_t count = size_t(columns - 1) * size_t(leading) + size_t(rows);
    check_buffer(data, count * sizeof(float), current_device, role);
  }
};

cublasStatus_t blas_call(const char* function, const auto& body) {
  const entry lock;
  try {
    admit(function);
    if (device_count() == 0) return CUBLAS_STATUS_NOT_INITIALIZED;
    body();
    return CUBLAS_STATUS_SUCCESS;
  } catch (const refusal& reason) {
    record(function, reason);
    return reason.from_cuda ? CUBLAS_STATUS_INVALID_VALUE
                            : static_cast<cublasStatus_t>(reason.code);
  }
}

context& find_context(cublasHandle_t handle) {
  return per_process<contexts>().at(handle, "cuBLAS handle");
}

void multiply(cublasHandle_t handle, float alpha, operand a, bool transpose_a, operand b,
              bool transpose_b, float beta, operand c) {
  const context& where = find_context(handle);
  if (where.device != current_device)
    refuse(CUBLAS_STATUS_INVALID_VALUE, "another device's handle");
  a.check("first factor");
  b.check("second factor");
  c.check("result");
  submit_device_work(find_local_stream(where.on), [=] {
    Eigen::MatrixXf result = alpha * (a.read(transpose_a) * b.read(transpose_b));
    if (beta != 0) result += beta * c.map();
    c.map() = result;
  });
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return blas_call(__func__, [&] { *handle = per_process<contexts>().add({current_device}); });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return blas_call(__func__, [&] {
    synchronize_device(find_context(handle).device);
    per_process<contexts>().remove(handle, "cuBLAS handle");
  });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t on) {
  return blas_call(__func__, [&] { find_context(handle).on = on; });
}

const char* cublasGetStatusString(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return "success";
  return status == CUBLAS_STATUS_NOT_INITIALIZED ? "not initialized" : "invalid value";
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const float* alpha, const float* a, int lda,
                           const float* b, int ldb, const float* beta, float* c, int ldc) {
  return blas_call(__func__, [&] {
    const bool ta = op_a != CUBLAS_OP_N;
    const bool tb = op_b != CUBLAS_OP_N;
    multiply(handle, *alpha, {a, ta ? k : m, ta ? m : k, lda}, ta, {b, tb ? n : k, tb ? k : n, ldb},
             tb, *beta, {c, m, n, ldc});
  });
}

cublasStatus_t cublasSgemv(cublasHandle_t handle, cublasOperation_t op, int m, int n,
                           const float* alpha, const float* a, int lda, const float* x, int incx,
                           const float* beta, float* y, int incy) {
  return blas_call(__func__, [&] {
    // As BLAS has it, an empty matrix leaves y unscaled.
    if (m == 0 || n == 0) return;
    const bool transposed = op != CUBLAS_OP_N;
    multiply(handle, *alpha, {x, 1, transposed ? m : n, incx}, false, {a, m, n, lda}, !transposed,
             *beta, {y, 1, transposed ? n : m, incy});
  });
}
