#pragma once

#include <string>
#include <vector>

#include "lakebed/storage/storage.hpp"

namespace lakebed::parquet {

// The files that match a canonical path with DuckDB's wildcards in it, sorted by path.
std::vector<FileInfo> ExpandGlob(Storage& storage, const std::string& pattern);

}  // namespace lakebed::parquet
