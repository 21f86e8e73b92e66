// Puts a number before a noun: "1 epoch", "2 epochs".
#pragma once

#include <cstdint>
#include <string>

namespace examples {

inline std::string counted(std::int64_t count, const char* noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace examples
