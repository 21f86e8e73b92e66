#include "arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "process.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace standin::detail {
namespace {

constexpr size_t arena_bytes = size_t{64} << 30;
constexpr size_t largest = size_t{8} << 30;
constexpr size_t large = size_t{1} << 20;
constexpr size_t fence = 64;
constexpr std::byte garbage{0xdb};

struct arena {
  std::byte* base = static_cast<std::byte*>(
      mmap(nullptr, arena_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  int key = variable("STANDIN_MPROTECT", 0) != 0 ? -1 : pkey_alloc(0, PKEY_DISABLE_ACCESS);
  /// STANDIN_KEYS_ONLY=1 leaves device memory open to the host, rather than guard it by mprotect.
  bool protects = key < 0 && variable("STANDIN_KEYS_ONLY", 0) == 0;
  size_t used = 0;
  std::map<const void*, allocation, std::greater<>> live;
  std::map<size_t, std::deque<std::byte*>> spare;

  arena() {
    if (base == MAP_FAILED) decline(cudaErrorMemoryAllocation, "no address space for devices");
    if (key >= 0) pkey_mprotect(base, arena_bytes, PROT_READ | PROT_WRITE, key);
    if (key < 0 && !protects) mprotect(base, arena_bytes, PROT_READ | PROT_WRITE);
  }

  void set_open(bool open) const {
    if (key >= 0) {
      pkey_set(key, open ? 0 : PKEY_DISABLE_ACCESS);
    } else if (protects) {
      mprotect(base, used, open ? PROT_READ | PROT_WRITE : PROT_NONE);
    }
  }

  std::byte* take(size_t room) {
    if (auto& blocks = spare[room]; !blocks.empty()) {
      std::byte* oldest = blocks.front();
      blocks.pop_front();
      return oldest;
    }
    const size_t start = room < large ? used : (used + large - 1) / large * large;
    if (start + room > arena_bytes) decline(cudaErrorMemoryAllocation, "out of device memory");
    used = start + room;
    return base + start;
  }
};

size_t room_for(size_t bytes) { return std::max(size_t{256}, std::bit_ceil(bytes + fence)); }

}  // namespace

device_access::device_access() { per_process<arena>().set_open(true); }
device_access::~device_access() { per_process<arena>().set_open(false); }

void* allocate(size_t bytes, int device) {
  if (bytes > largest) decline(cudaErrorMemoryAllocation, "out of device memory");
  arena& memory = per_process<arena>();
  std::byte* start = memory.take(room_for(bytes));
  const device_access access;
  ASAN_UNPOISON_MEMORY_REGION(start, bytes + fence);
  std::memset(start, std::to_integer<int>(garbage), bytes + fence);
  ASAN_POISON_MEMORY_REGION(start + bytes, fence);
  memory.live[start] = {start, bytes, device};
  return start;
}

void deallocate(allocation block) {
  const device_access access;
  std::byte* end = block.start + block.bytes;
  ASAN_UNPOISON_MEMORY_REGION(end, fence);
  if (std::any_of(end, end + fence, [](std::byte value) { return value != garbage; })) {
    record_violation(text("a kernel wrote past the end of ", block.bytes, " bytes of a device"));
  }
  ASAN_POISON_MEMORY_REGION(block.start, block.bytes + fence);
  const size_t room = room_for(block.bytes);
  if (room > large) madvise(block.start, room, MADV_DONTNEED);
  per_process<arena>().spare[room].push_back(block.start);
  per_process<arena>().live.erase(block.start);
}

bool in_arena(const void* pointer) {
  const auto base = reinterpret_cast<std::uintptr_t>(per_process<arena>().base);
  return reinterpret_cast<std::uintptr_t>(pointer) - base < arena_bytes;
}

const allocation* find_allocation(const void* pointer) {
  const auto& live = per_process<arena>().live;
  const auto found = live.lower_bound(pointer);
  if (found == live.end() || pointer >= found->second.start + found->second.bytes) return nullptr;
  return &found->second;
}

void check_buffer(const void* pointer, size_t bytes, int device, const char* role) {
  if (bytes == 0) return;
  const allocation* block = find_allocation(pointer);
  if (!block) refuse(cudaErrorInvalidValue, "the ", role, " is not in live device memory");
  if (block->device != device) {
    refuse(cudaErrorInvalidValue, "the ", role, " is on device ", block->device, ", not ", device);
  }
  const auto left = size_t(block->start + block->bytes - static_cast<const std::byte*>(pointer));
  if (bytes > left) {
    refuse(cudaErrorInvalidValue, "the ", role, " of ", bytes, " bytes runs ", bytes - left,
           " past the end of its allocation");
  }
}

}  // namespace standin::detail
