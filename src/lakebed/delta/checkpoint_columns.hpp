#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/types/data_chunk.hpp"
#include "lakebed/delta/file_action.hpp"
#include "lakebed/model/schema.hpp"

// Actions as the columns of a Parquet checkpoint: one struct column for each kind.
namespace lakebed::delta {

// `protocol`, `metaData`, `txn` and `domainMetadata`; with `v2`, also `checkpointMetadata` and `sidecar`.
std::vector<Field> StateColumns(bool v2);
// `add` or `remove`.
Field FileColumn(bool removes);

// The rows of such columns as the lines of a commit.
std::string StateLines(duckdb::DataChunk& chunk, const std::vector<Field>& columns);

// The file actions in a chunk of one column, which may lack members and may have `stats_parsed`.
class FileColumnReader {
 public:
  // The actions are valid until the chunk changes or the next call.
  std::span<const FileAction> Read(duckdb::Vector& column, size_t rows, bool removes, Version version);

 private:
  void ReadMember(std::string_view name, duckdb::Vector& member);
  void ReadVectors(duckdb::Vector& descriptors);
  void ReadMaps(duckdb::Vector& maps, std::string_view FileAction::* target, std::string& packed);
  void ReadParsedStats(duckdb::Vector& stats);

  std::vector<FileAction> actions_;
  // The row of each action.
  std::vector<size_t> rows_;
  std::string partition_values_;
  std::string tags_;
  std::vector<std::string> stats_;
};

// Fills an empty vector of `FileColumn`'s type. It refers to the actions' text, without a copy.
void WriteFileColumn(std::span<const FileAction> actions, duckdb::Vector& column);

}  // namespace lakebed::delta
