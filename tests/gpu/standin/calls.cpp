// NCCL's calls that communicate.

#include "member.hpp"

using namespace standin::detail;

ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t on) {
  return issue({verb::send, count, type, ncclSum, peer}, from, nullptr, comm, on);
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t on) {
  return issue({verb::receive, count, type, ncclSum, peer}, nullptr, to, comm, on);
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t on) {
  return issue({verb::all_reduce, count, type, op}, from, to, comm, on);
}

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t on) {
  return issue({verb::reduce, count, type, op, root}, from, to, comm, on);
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t on) {
  return issue({verb::reduce_scatter, count, type, op}, from, to, comm, on);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t on) {
  return issue({verb::broadcast, count, type, ncclSum, root}, from, to, comm, on);
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t on) {
  return issue({verb::all_gather, count, type}, from, to, comm, on);
}

ncclResult_t ncclAlltoAll(const void* from, void* to, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t on) {
  return issue({verb::all_to_all, count, type}, from, to, comm, on);
}

ncclResult_t ncclGather(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t on) {
  return issue({verb::gather, count, type, ncclSum, root}, from, to, comm, on);
}

ncclResult_t ncclScatter(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t on) {
  return issue({verb::scatter, count, type, ncclSum, root}, from, to, comm, on);
}
