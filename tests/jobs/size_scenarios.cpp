// More elements than MPI can count.

#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "jobs/scenario.hpp"

namespace scenario {
namespace {

constexpr std::size_t huge_count = (std::size_t{1} << 31U) + 8;

/// Element i is `factor * (i mod 100) + offset`. Whole blocks are copied and compared, for speed.
class pattern {
 public:
  pattern(std::size_t factor, std::size_t offset) : block_(100000) {
    for (std::size_t i = 0; i < block_.size(); ++i)
      block_[i] = static_cast<std::uint8_t>(factor * (i % 100) + offset);
  }

  void write(std::uint8_t* data) const {
    for (std::size_t i = 0; i < huge_count; i += block_.size())
      std::memcpy(data + i, block_.data(), length(i));
  }

  bool is_in(const std::uint8_t* data) const {
    for (std::size_t i = 0; i < huge_count; i += block_.size()) {
      if (std::memcmp(data + i, block_.data(), length(i)) != 0) return false;
    }
    return true;
  }

 private:
  std::size_t length(std::size_t first) const {
    return std::min(block_.size(), huge_count - first);
  }

  std::vector<std::uint8_t> block_;
};

const on_world huge{
    "huge", [](communicator& world, const arguments& /*given*/) {
      const auto memory = std::make_unique_for_overwrite<std::uint8_t[]>(huge_count);
      const auto data = rondo::view(memory.get(), {huge_count});
      const auto rank = static_cast<std::size_t>(world.rank());
      const communicator by_messages{MPI_COMM_WORLD, {.shared_memory = false}};
      for (const communicator* comm : {&std::as_const(world), &by_messages}) {
        pattern{1, rank}.write(data.data());
        rondo::allreduce(*comm, data, rondo::sum);
        require(pattern{2, 1}.is_in(data.data()), "the sum");
      }
      pattern{1, rank}.write(data.data());
      rank == 1 ? rondo::send(world, data, 0) : void(rondo::recv(world, data, 1));
      require(pattern{1, 1}.is_in(data.data()), "the message");

      // The last rank's part starts past 2^31.
      if (rank == 0) pattern{2, 0}.write(data.data());
      rondo::allgatherv(by_messages, rondo::in_place, data, rondo::counts{huge_count - 4, 4});
      require(data[huge_count - 5] == 2 * ((huge_count - 5) % 100) &&
                  data[huge_count - 4] == (huge_count - 4) % 100 + 1,
              "the gathered parts");
      say("done");
    }};

}  // namespace
}  // namespace scenario
