// Reads a whole CSV file under a progress bar.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <system_error>

#include "../progress_bar.hpp"
#include "csv_reader.hpp"

namespace examples {

/// Hands every row to `take`, then warns of empty ones in the `program`'s name. The bar counts
/// bytes, so a pipe has none. Throws as `csv_reader` does.
void read_rows(csv_reader& reader, const char* program, bool progress,
               std::invocable<const csv_row&> auto take) {
  {
    std::error_code unknown;
    const auto size = static_cast<std::int64_t>(std::filesystem::file_size(reader.path(), unknown));
    progress_bar bar("reading", size, progress && size > 0);
    csv_row row;
    for (std::int64_t count = 0; reader.next(row); ++count) {
      take(row);
      // Asking for the position is a system call.
      if (progress && count % 64 == 0) bar.show(std::min(reader.bytes_read(), size));
    }
  }
  warn(program, reader.warning());
}

}  // namespace examples
