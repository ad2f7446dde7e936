#pragma once

#include <string_view>

#include "lakebed/model/error.hpp"

namespace lakebed::iceberg {

// Throws kCorrupt for the file at `path`, with the parts as the reason.
template <typename... Parts>
[[noreturn]] void ThrowDamaged(std::string_view path, const Parts&... reason) {
  throw Error(ErrorKind::kCorrupt, path, " is damaged: ", reason...);
}

}  // namespace lakebed::iceberg
