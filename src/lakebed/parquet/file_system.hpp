#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "duckdb/common/open_file_info.hpp"
#include "lakebed/storage/runtime.hpp"

namespace lakebed::parquet {

// Lets DuckDB reach every store of `runtime` but the local disk, for tables and for its own readers and writers alike.
// Call it once for a database before any Parquet file is read or written; further runtimes may share the database.
void RegisterFileSystem(Runtime& runtime);

// What DuckDB needs to read the file from `storage`, without asking for a `size` that is above 0. It may cache the
// bytes of a remote file under `cache_tag`, unless that is empty.
duckdb::OpenFileInfo FileToRead(Storage& storage, const std::string& path, int64_t size, const std::string& cache_tag);

// Calls `open` with a path that DuckDB, opening it on this thread, writes to `output`. It does not close `output`.
void OpenAsOutput(OutputFile& output, const std::function<void(const std::string& path)>& open);

}  // namespace lakebed::parquet
