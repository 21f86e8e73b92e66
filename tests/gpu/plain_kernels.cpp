// Never called. It only gives the program of plain.cpp its kernels.

#include "rondo/nccl.hpp"

void find_greatest(const rondo::nccl::communicator& gpu,
                   rondo::tensor<float, 1, rondo::device_space>& data) {
  rondo::allreduce(gpu, data, rondo::max);
}
