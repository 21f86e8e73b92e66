// Measures the memory that rondo needs beyond the user's buffers.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "buffers.hpp"
#include "common/together.hpp"
#include "contender.hpp"
#include "result.hpp"
#include "system.hpp"

namespace bench {

/// A size in /proc/self/status, or 0 where there is no such file.
inline std::int64_t memory_status(std::string_view field) {
  return std::stoll("0" + system_field("/proc/self/status", field)) * 1024;
}

/// It counts the shared pages that this process has touched, whichever rank they belong to.
inline std::int64_t resident_bytes() { return memory_status("VmRSS"); }

/// Collective. `before` is `resident_bytes()` from before any communicator was made. All that the
/// process has gained since counts against rondo, MPI's buffers and the program's code included.
inline footprint measure_scratch(arena& place, const series& work, std::int64_t before) {
  examples::together(*place.comm, [&] {
    if (before == 0) throw std::runtime_error("--scratch needs Linux's /proc/self/status");
  });
  const int length = work.lengths.front();
  const std::int64_t bytes = length * work.type->size;
  buffers memory{*place.comm, work.span_bytes(length), false};
  contender calls{place, side::rondo, work, length, memory};
  calls.run(place.run->iterations.value_or(2), 0);

  const std::int64_t growth = memory_status("VmHWM") - before - 2 * work.span_bytes(length);
  footprint result{bytes, tally(growth, MPI_MAX), {}};
  if (place.run->check) result.wrong = calls.wrong();
  return result;
}

}  // namespace bench
