#pragma once

#include <cstdint>

namespace lakebed {

// Counts come from untrusted files, so sums wrap around instead of overflowing.
inline int64_t WrappingSum(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}

// The bytes of files of any kind that have a `size`.
template <typename Files>
int64_t TotalSize(const Files& files) {
  int64_t bytes = 0;
  for (const auto& file : files) bytes = WrappingSum(bytes, file.size);
  return bytes;
}

}  // namespace lakebed
