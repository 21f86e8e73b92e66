#pragma once

#include "rondo/collective/dispatch.hpp"

namespace rondo {

namespace detail {

template <mode Mode>
result_of<Mode> launch_barrier(driver& engine, const details& rest) {
  launcher<Mode> launch{engine, rest.where};
  launch.said() = {.plan = rest.plan, .where = rest.where};
  return launch.collective();
}

}  // namespace detail

/// Returns once every rank has called it. Ranks agree on the algorithm and the name, or all throw
/// `mismatch_error`. Any algorithm that serves `allreduce` will do.
template <communicator Comm>
void barrier(const Comm& comm, const detail::choice<detail::operation::barrier>& how = {},
             const label& where = {}) {
  detail::launch_barrier<detail::mode::blocking>(engine_of(comm), {how, where});
}

/// The non-blocking form of `barrier`.
template <communicator Comm>
request ibarrier(const Comm& comm, const detail::choice<detail::operation::barrier>& how = {},
                 const label& where = {}) {
  return detail::launch_barrier<detail::mode::request>(engine_of(comm), {how, where});
}

}  // namespace rondo
