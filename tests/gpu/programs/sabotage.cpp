// The linker sends every ncclAllReduce here, where it loses its last element.
#include <nccl.h>

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
extern "C" decltype(ncclAllReduce) __real_ncclAllReduce;

extern "C" ncclResult_t __wrap_ncclAllReduce(const void* from, void* to, std::size_t count,
                                             ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                                             cudaStream_t on) {
  return __real_ncclAllReduce(from, to, count - 1, type, op, comm, on);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
