#pragma once

#include <cstdint>

namespace lakebed {

// The bytes of files of any kind that have a `size`.
template <typename Files>
int64_t TotalSize(const Files& files) {
  int64_t bytes = 0;
  for (const auto& file : files) bytes += file.size;
  return bytes;
}

}  // namespace lakebed
