#pragma once

// What a `shared_buffer` is in `device_space`.

#include <concepts>
#include <memory>

#include "rondo/api/communicators/nccl.hpp"
#include "rondo/api/shared_buffer.hpp"

namespace rondo {

template <>
struct detail::shared_allocator<device_space> {
  template <communicator Comm>
  static std::shared_ptr<void> allocate(const Comm& comm, element_type type, index count,
                                        const label& where) {
    static_assert(std::derived_from<Comm, nccl::communicator>,
                  "rondo: a shared_buffer in device_space needs an nccl::communicator");
    return allocate_registered(engine_of(comm), type, count, where);
  }
};

template <element T>
struct adapter<shared_buffer<T, device_space>> {
  static auto view(auto& buffer) { return rondo::device_view(buffer.data(), {buffer.size()}); }
};

}  // namespace rondo
