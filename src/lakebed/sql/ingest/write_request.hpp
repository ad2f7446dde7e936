#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakebed/model/change.hpp"
#include "lakebed/sql/functions/command.hpp"

namespace lakebed::sql {

// The arguments of `lakebed_write`, checked against each other.
struct WriteRequest {
  // What to do when the table exists. Any mode creates one that does not.
  enum class Mode : uint8_t { kError, kIgnore, kAppend, kOverwrite, kOverwritePartitions };

  static std::vector<Parameter> Parameters();
  explicit WriteRequest(const Arguments& arguments);

  std::string table;
  std::string query;
  Mode mode = Mode::kError;
  // For a new table. One that exists must agree with them.
  std::string format;
  std::optional<std::vector<std::string>> partition_by;
  Properties properties;

  bool merge_schema = false;
  bool overwrite_schema = false;
  std::string replace_where;
  bool local_times = false;
  std::optional<AppBatch> batch;
};

// The INSERT or CREATE TABLE that carries out the request on the table as the connection's transaction sees it.
// Nothing when there is nothing to do.
std::optional<std::string> WriteSql(duckdb::ClientContext& context, const WriteRequest& request);

}  // namespace lakebed::sql
