#pragma once

#include <array>
#include <string>
#include <string_view>

#include "lakebed/storage/storage.hpp"

namespace lakebed::parquet {

inline constexpr std::string_view kOrcEnding = ".orc";

// Whether a table's file is ORC and not Parquet. Its first bytes tell when its name does not, as with Hive's files.
inline bool IsOrcFile(Storage& storage, const std::string& path) {
  if (path.ends_with(".parquet") || path.ends_with(kOrcEnding)) return path.ends_with(kOrcEnding);
  std::array<char, 3> magic{};
  storage.ReadAt(path, 0, magic);
  return std::string_view(magic.data(), magic.size()) == "ORC";
}

}  // namespace lakebed::parquet
