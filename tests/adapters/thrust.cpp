// With Thrust's C++ device system, so that it runs without a GPU. tests/portability has CUDA's.

#include <thrust/device_vector.h>
#include <thrust/sequence.h>

#include "rondo/adapters/thrust.hpp"
#include "support/ranks.hpp"

TEST_CASE("Thrust's vectors are data") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    thrust::device_vector<int> own(5);
    thrust::sequence(own.begin(), own.end(), 100 * comm.rank());
    thrust::host_vector<int> sums(5);
    rondo::allreduce(comm, std::as_const(own), sums, rondo::sum);
    test::expect(sums[4] == comm.size() * (50 * (comm.size() - 1) + 4));
    rondo::broadcast(comm, own, 1);
    test::expect(own[3] == 103 && rondo::view(own).data() == thrust::raw_pointer_cast(own.data()));
  });
}
