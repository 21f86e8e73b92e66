#pragma once

// The memory of all devices: one range of addresses that host code cannot touch.

#include <cstddef>

namespace standin::detail {

/// This thread may touch device memory while one of these lives. They do not nest.
struct device_access {
  device_access();
  device_access(const device_access&) = delete;
  ~device_access();
};

struct allocation {
  std::byte* start;
  std::size_t bytes;
  int device;
};

void* allocate(std::size_t bytes, int device);
/// Records a violation if something wrote just past the end.
void deallocate(allocation block);

/// Whether the address is device memory, or once was.
bool in_arena(const void* pointer);
/// The live allocation that holds the address, if any.
const allocation* find_allocation(const void* pointer);

/// Refuses a range that is not empty and not within one live allocation of that device.
void check_buffer(const void* pointer, std::size_t bytes, int device, const char* role);

}  // namespace standin::detail
