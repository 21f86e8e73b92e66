#include "rondo/adapters/dlpack.hpp"
#include "adapters/grid_check.hpp"
#include "support/ranks.hpp"

namespace {

struct sample_tensor {
  std::vector<double> memory = std::vector<double>(64);
  std::array<std::int64_t, 2> shape{3, 4};
  std::array<std::int64_t, 2> strides{1, 5};
  DLTensor tensor{memory.data(), {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, shape.data(), nullptr, 0};
};

static_assert(!rondo::tensor_like<DLTensor> && !rondo::tensor_like<DLManagedTensor>);

}  // namespace

TEST_CASE("DLPack tensors pair up by index, with strides and an offset or without") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    sample_tensor own;
    test::check_sum(comm, rondo::dlpack::view<double, 2>(own.tensor),
                    [&](int i, int j) -> double& { return own.memory[test::to_size(4 * i + j)]; });
    own.tensor.strides = own.strides.data();
    own.tensor.byte_offset = 16;
    const DLManagedTensor managed{own.tensor, nullptr, nullptr};
    test::check_sum(comm, rondo::dlpack::view<double, 2>(managed), [&](int i, int j) -> double& {
      return own.memory[test::to_size(2 + i + 5 * j)];
    });
  });
}

TEST_CASE("a DLPack tensor that is not what was asked for is refused") {
  const auto refused = [](const std::string& words, const std::function<void(DLTensor&)>& spoil) {
    sample_tensor own;
    spoil(own.tensor);
    CHECK_THROWS_WITH((rondo::dlpack::view<double, 2>(own.tensor)),
                      "rondo: the DLPack tensor" + words);
  };
  refused(" holds float32, not float64", [](DLTensor& t) { t.dtype.bits = 32; });
  refused(" holds int64, not float64", [](DLTensor& t) { t.dtype.code = kDLInt; });
  refused(" holds type 2 with 64 bits and 4 lanes, not float64",
          [](DLTensor& t) { t.dtype.lanes = 4; });
  refused(" holds type 99 with 64 bits and 1 lanes, not float64",
          [](DLTensor& t) { t.dtype.code = 99; });
  refused(" has -1 axes, not 2", [](DLTensor& t) { t.ndim = -1; });
  refused(" has no shape", [](DLTensor& t) { t.shape = nullptr; });
  refused(" is on a device of type 2, not in host memory",
          [](DLTensor& t) { t.device.device_type = kDLCUDA; });
  refused("'s data is not aligned for its type", [](DLTensor& t) { t.byte_offset = 4; });

  sample_tensor own;
  own.tensor.device.device_type = kDLCUDA;
  CHECK(rondo::dlpack::view<double, 2, rondo::device_space>(own.tensor).data() ==
        own.memory.data());
}

#if defined(DLPACK_MAJOR_VERSION)
TEST_CASE("a versioned DLPack tensor's flags and version count") {
  const sample_tensor own;
  DLManagedTensorVersioned managed{
      {1, 0}, nullptr, nullptr, DLPACK_FLAG_BITMASK_READ_ONLY, own.tensor};
  CHECK(rondo::dlpack::view<const double, 2>(managed).size() == 12);
  CHECK_THROWS_WITH((rondo::dlpack::view<double, 2>(managed)),
                    "rondo: the DLPack tensor is read-only: ask for const elements");
  managed.version.major = 2;
  CHECK_THROWS_WITH((rondo::dlpack::view<const double, 2>(managed)),
                    "rondo: the DLPack tensor is of version 2, not 1");
}
#endif

TEST_CASE(
    "dlpack::visit finds the type and the axes, and one rank's bad tensor is an error on all") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    sample_tensor own;
    const auto sum = [&] {
      rondo::dlpack::visit<std::int32_t, double>(
          comm, own.tensor, [&](auto data) { rondo::allreduce(comm, data, rondo::sum); });
    };
    own.memory.assign(64, 1.5);
    own.tensor.ndim = 1;
    sum();
    test::expect(own.memory[2] == 1.5 * comm.size() && own.memory[3] == 1.5);

    if (comm.rank() == 1) own.tensor.ndim = 9;
    test::expect_error<rondo::argument_error>(sum, {"rank 1", "has 9 axes, not 0 to 8"});
    own.tensor.ndim = 0;
    if (comm.rank() == 1) own.tensor.dtype = {kDLUInt, 8, 1};
    test::expect_error<rondo::argument_error>(sum, {"rank 1", "holds uint8, not int32 or float64"});
    if (comm.rank() == 1) own.tensor.dtype = {kDLInt, 32, 1};
    test::expect_error<rondo::mismatch_error>(sum, {"int32", "float64"});
  });
}
