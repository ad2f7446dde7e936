#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "duckdb/common/types/data_chunk.hpp"
#include "lakebed/model/table_view.hpp"
#include "lakebed/storage/runtime.hpp"

namespace lakebed::parquet {

// Gets a chunk, which is valid during the call, and the position of its first row in the file.
using ChunkVisitor = std::function<void(duckdb::DataChunk& chunk, int64_t first_row)>;

struct FileSummary {
  // With the ids that the file stores, and `kNewField` where it has none.
  Schema schema;
  int64_t row_count = 0;
};

// A missing or damaged file throws kCorrupt with its path. A `size` of 0 is asked from the store. With a
// `cache_tag`, a small remote file is fetched in one request, which later calls with that tag need not repeat.
FileSummary Summarize(Runtime& runtime, const std::string& path, int64_t size, const std::string& cache_tag = "");

// Reads every row as the fields of `schema`, in their types. Fields that the file lacks read as their initial default,
// and only the named ones are decoded, at any depth. With `parallel`, row groups are visited concurrently.
void ReadFile(Runtime& runtime, const std::string& path, int64_t size, const Schema& schema, const ChunkVisitor& visit,
              bool parallel = false, const std::string& cache_tag = "");

// Likewise for every physical row of a data file, with identity partition values filled in from `metadata`'s specs.
void ReadDataFile(Runtime& runtime, const TableMetadata& metadata, const DataFile& file, const Schema& schema,
                  const ChunkVisitor& visit);

}  // namespace lakebed::parquet
