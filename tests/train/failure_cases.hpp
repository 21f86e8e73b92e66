#pragma once

// Rank 0 stops in mid-step. These cases ruin their communicator.

#include <stdexcept>

#include "train/sharded_cases.hpp"

namespace test::gradients {

/// Rank 0 gets its own exception. No rank can go on, and each is told why.
inline void expect_all_to_stop(const communicator& comm, const std::function<void()>& step) {
  if (comm.rank() == 0) expect_error<std::domain_error>(step, {"no luck"});
  expect_error<rondo::transport_error>(
      [&] {
        if (comm.rank() > 0) step();
        rondo::barrier(comm);
      },
      {"rank 0", "no luck"});
}

inline void update_throws(const communicator& comm) {
  train::sharded_step<float> sharded{comm, {10}};
  expect_all_to_stop(comm, [&] {
    sharded.step(1, [&](auto /*weights*/, auto /*gradients*/) {
      if (comm.rank() == 0) throw std::domain_error{"no luck"};
    });
  });
}

struct unlucky_signs : signs<rondo::host_space> {
  bool compresses;
  bool decompresses;

  void compress(const rondo::executor<rondo::host_space>& on, view<const float> gradient,
                view<wire_type> wire) const {
    if (!compresses) throw std::domain_error{"no luck"};
    signs::compress(on, gradient, wire);
  }
  void decompress(const rondo::executor<rondo::host_space>& on, view<const wire_type> wire,
                  view<float> gradient, double factor) const {
    if (!decompresses) throw std::domain_error{"no luck"};
    signs::decompress(on, wire, gradient, factor);
  }
};

inline void compressor_throws(const communicator& comm, bool in_compress) {
  const bool lucky = comm.rank() > 0;
  bucketed net{comm, train::combine::sum,
               train::compression<float>{unlucky_signs{{}, lucky || !in_compress, lucky}}};
  expect_all_to_stop(comm, [&] { net.step(values(layer_total)); });
}

/// The others wait for a message that never comes, so rank 0's buckets cannot have finished.
inline void buckets_are_dropped(const communicator& comm) {
  expect_error<rondo::transport_error>(
      [&] {
        {
          bucketed net{comm};
          net.buckets.begin();
          if (comm.rank() == 0) net.backward(values(layer_total));
        }
        int nothing = 0;
        rondo::recv(comm, nothing, comm.rank() == 0 ? 1 : 0);
      },
      {"rank 0 dropped"});
}

}  // namespace test::gradients
