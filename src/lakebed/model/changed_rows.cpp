#include "lakebed/model/changed_rows.hpp"

#include <initializer_list>

namespace lakebed {
namespace {

std::optional<int64_t> SumOfMetrics(const Operation& operation, std::initializer_list<const char*> names) {
  std::optional<int64_t> sum;
  for (const char* name : names) {
    const auto found = operation.metrics.find(name);
    if (found == operation.metrics.end()) continue;
    const int64_t before = sum.value_or(0);
    if (__builtin_add_overflow(before, found->second, &sum.emplace())) return std::nullopt;
  }
  return sum;
}

}  // namespace

// The `numOutputRows` of a MERGE counts copied rows too; the names with underscores are delta-rs's.
std::optional<int64_t> ChangedRows(const Operation& operation) {
  const std::optional<int64_t> output = SumOfMetrics(operation, {"numOutputRows"});
  if (output && operation.name != "MERGE") return output;
  const std::optional<int64_t> changed =
      SumOfMetrics(operation, {"numDeletedRows", "numUpdatedRows", "numTargetRowsInserted", "numTargetRowsUpdated",
                               "numTargetRowsDeleted", "num_deleted_rows", "num_updated_rows",
                               "num_target_rows_inserted", "num_target_rows_updated", "num_target_rows_deleted"});
  return changed ? changed : SumOfMetrics(operation, {"num_added_rows"});
}

std::optional<RowEffect> ReportedEffect(const CommitRecord& commit) {
  if (!commit.changes_rows) return RowEffect();
  const Operation& operation = commit.operation;
  const auto metric = [&](const char* name, const char* in_delta_rs = "") {
    return SumOfMetrics(operation, {name, in_delta_rs});
  };
  const auto effect = [](std::optional<int64_t> inserted, std::optional<int64_t> updated,
                         std::optional<int64_t> deleted) -> std::optional<RowEffect> {
    if (inserted >= 0 && updated >= 0 && deleted >= 0) return RowEffect{*inserted, *updated, *deleted};
    return std::nullopt;
  };
  const std::string& name = operation.name;
  if (name == "MERGE") {
    return effect(metric("numTargetRowsInserted", "num_target_rows_inserted"),
                  metric("numTargetRowsUpdated", "num_target_rows_updated"),
                  metric("numTargetRowsDeleted", "num_target_rows_deleted"));
  }
  if (name == "UNDO") return effect(metric("numInsertedRows"), metric("numUpdatedRows"), metric("numDeletedRows"));
  if (name == "UPDATE") return effect(0, metric("numUpdatedRows", "num_updated_rows"), 0);
  if (name == "DELETE") {
    // Other Iceberg writers count every row of a removed file, also those that were deleted before.
    if (commit.id.empty() && metric("numRemovedFiles") > 0) return std::nullopt;
    return effect(0, 0, metric("numDeletedRows", "num_deleted_rows"));
  }
  const auto has = [&](const char* parameter, const char* value) {
    const auto found = operation.parameters.find(parameter);
    return found != operation.parameters.end() && found->second == value;
  };
  const bool appends =
      (name == "WRITE" && has("mode", "Append")) || (name == "STREAMING UPDATE" && has("outputMode", "Append"));
  return appends ? effect(metric("numOutputRows", "num_added_rows"), 0, 0) : std::nullopt;
}

}  // namespace lakebed
