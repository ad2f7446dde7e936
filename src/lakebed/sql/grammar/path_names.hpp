#pragma once

#include <string>
#include <vector>

#include "lakebed/catalog/formats.hpp"

namespace lakebed::sql {

// The hidden catalog that holds the tables named by path, as `lakebed_paths.delta."/data/orders"`.
inline constexpr const char* kPathCatalog = "lakebed_paths";

// A catalog or schema may itself be called `delta`, so only a slash makes a path.
inline bool HoldsPath(const std::vector<std::string>& parts) {
  return parts.size() > 1 && parts[1].find('/') != std::string::npos;
}

inline bool NamesPath(const std::vector<std::string>& parts) {
  return HoldsPath(parts) && FindFormat(parts[0]) != nullptr;
}

}  // namespace lakebed::sql
