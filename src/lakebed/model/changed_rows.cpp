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

}  // namespace lakebed
