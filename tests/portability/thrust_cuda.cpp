// For nvcc, which only compiles it: with CUDA's Thrust, each vector is in its own memory space.

#include <thrust/device_vector.h>
#include <thrust/universal_vector.h>

#include "rondo/adapters/thrust.hpp"
#include "rondo/collectives.hpp"
#include "rondo/nccl.hpp"

template <rondo::tensor_like Vector>
constexpr bool on_host = rondo::detail::view_of<Vector>::space_type::host_accessible;

static_assert(on_host<thrust::host_vector<float>>);
static_assert(!on_host<thrust::device_vector<float>> && !on_host<thrust::universal_vector<float>>);

void sum(const rondo::nccl::communicator& gpu, thrust::device_vector<float>& data) {
  rondo::allreduce(gpu, data, rondo::sum);
}
