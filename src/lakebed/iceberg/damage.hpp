#pragma once

#include <string_view>

#include "lakebed/model/error.hpp"

namespace lakebed::iceberg {

// Throws kCorrupt for the file at `path`, with the parts as the reason.
template <typename... Parts>
[[noreturn]] void ThrowDamaged(std::string_view path, const Parts&... reason) {
  throw Error(ErrorKind::kCorrupt, path, " is damaged: ", reason...);
}

// Counts come from untrusted files, so sums wrap around instead of overflowing.
inline int64_t WrappingSum(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}

}  // namespace lakebed::iceberg
