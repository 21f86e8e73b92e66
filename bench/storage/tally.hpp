// What was read in some stretch of time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace storage {

struct tally {
  double seconds = 0;
  std::int64_t steps = 0;
  std::int64_t slow_steps = 0;
  std::int64_t records = 0;
  std::int64_t bytes = 0;          ///< Of whole records, with their framing.
  std::int64_t payload_bytes = 0;  ///< Without it.
  std::int64_t fetched_bytes = 0;  ///< From the file system, which runs ahead by up to one request.
  std::int64_t direct_bytes = 0;   ///< Those of them that came with O_DIRECT.
  std::int64_t device_bytes = 0;   ///< From storage, by the kernel's count.
  double read_seconds = 0;
  double slowest_step = 0;

  /// Appends the stretch that came next.
  tally& operator+=(const tally& other) {
    seconds += other.seconds;
    steps += other.steps;
    slow_steps += other.slow_steps;
    records += other.records;
    bytes += other.bytes;
    payload_bytes += other.payload_bytes;
    fetched_bytes += other.fetched_bytes;
    direct_bytes += other.direct_bytes;
    device_bytes += other.device_bytes;
    read_seconds += other.read_seconds;
    slowest_step = std::max(slowest_step, other.slowest_step);
    return *this;
  }

  double per_second(std::int64_t count) const {
    return seconds > 0 ? static_cast<double>(count) / seconds : 0;
  }

  double mean_step() const { return steps > 0 ? read_seconds / static_cast<double>(steps) : 0; }

  /// A file system may accept O_DIRECT and still answer from memory, so the kernel must bear it
  /// out.
  std::string_view page_cache() const {
    if (fetched_bytes == 0) return "unconfirmed";
    if (direct_bytes == 0) return "used";
    if (direct_bytes < fetched_bytes) return "partly used";
    return device_bytes >= direct_bytes ? "bypassed" : "unconfirmed";
  }
};

/// Of ranks that read at the same time: their counts add up, over the longest of their times.
inline tally side_by_side(std::span<const tally> ranks) {
  tally all;
  for (const tally& each : ranks) all += each;
  all.seconds = std::ranges::max(ranks, {}, &tally::seconds).seconds;
  return all;
}

}  // namespace storage
