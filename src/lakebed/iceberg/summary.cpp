#include "lakebed/iceberg/summary.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "lakebed/iceberg/properties.hpp"
#include "lakebed/model/changed_rows.hpp"
#include "lakebed/model/release.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

constexpr const char* kOperationKey = "lakebed.operation";
constexpr const char* kUserKey = "lakebed.user";
constexpr const char* kMessageKey = "lakebed.message";
constexpr const char* kReplacedHeadKey = "lakebed.replaced-snapshot-id";
constexpr const char* kBlindKey = "lakebed.blind";
constexpr const char* kSetsMetadataKey = "lakebed.sets-metadata";
constexpr std::string_view kParameterPrefix = "lakebed.parameter.";
constexpr std::string_view kMetricPrefix = "lakebed.metric.";

struct Counter {
  int64_t FileCounts::* member;
  const char* name;
  const char* removal;
  bool has_total;
};

constexpr std::array<Counter, 9> kCounters = {{
    {&FileCounts::data_files, "data-files", "deleted-", true},
    {&FileCounts::records, "records", "deleted-", true},
    {&FileCounts::bytes, "files-size", "removed-", true},
    {&FileCounts::delete_files, "delete-files", "removed-", true},
    {&FileCounts::position_deletes, "position-deletes", "removed-", true},
    {&FileCounts::equality_deletes, "equality-deletes", "removed-", true},
    {&FileCounts::position_delete_files, "position-delete-files", "removed-", false},
    {&FileCounts::equality_delete_files, "equality-delete-files", "removed-", false},
    {&FileCounts::vectors, "dvs", "removed-", false},
}};

// Other engines decide by this label which commits can conflict with theirs.
const char* OperationLabel(const Change& change) {
  if (change.restore) return "overwrite";
  if (!change.changes_rows) return "replace";
  if (change.removed.empty() && change.deletions.empty()) return "append";
  return change.added.empty() ? "delete" : "overwrite";
}

void WriteCounters(const FileCounts& added, const FileCounts& removed, const SnapshotRecord* parent,
                   Properties& summary) {
  const Properties before = parent ? parent->Summary() : Properties();
  for (const Counter& counter : kCounters) {
    const std::string name = counter.name;
    const int64_t more = added.*counter.member;
    const int64_t fewer = removed.*counter.member;
    if (more > 0) summary["added-" + name] = std::to_string(more);
    if (fewer > 0) summary[counter.removal + name] = std::to_string(fewer);
    const std::optional<int64_t> total = parent ? IntegerProperty(before, "total-" + name) : 0;
    if (counter.has_total && fewer >= 0 && total >= fewer) {
      summary["total-" + name] = std::to_string(WrappingSum(*total - fewer, more));
    }
  }
}

std::string TextIn(const Json& summary, std::string_view key) {
  const Json member = summary[key];
  return member ? member.Text() : "";
}

std::optional<int64_t> CountIn(const Json& summary, std::string_view key) { return ParseInteger(TextIn(summary, key)); }

void ReadOwnOperation(const Json& summary, CommitRecord& record) {
  Operation& operation = record.operation;
  operation.name = TextIn(summary, kOperationKey);
  for (const auto& [key, value] : summary.Members()) {
    if (value && key.starts_with(kParameterPrefix)) {
      operation.parameters.emplace(key.substr(kParameterPrefix.size()), value.Text());
    } else if (value && key.starts_with(kMetricPrefix)) {
      if (const auto count = ParseInteger(value.Text()))
        operation.metrics.emplace(key.substr(kMetricPrefix.size()), *count);
    }
  }
  operation.user = TextIn(summary, kUserKey);
  operation.message = TextIn(summary, kMessageKey);
  if (const auto replaced = CountIn(summary, kReplacedHeadKey)) record.previous = replaced;
  record.blind = static_cast<bool>(summary[kBlindKey]);
  record.sets_metadata = static_cast<bool>(summary[kSetsMetadataKey]);
  record.isolation_level = "Serializable";
}

// Spark 4.1 and later count the rows of a MERGE. Returns whether the summary has those counts.
bool ReadSparkMerge(const Json& summary, Operation& operation) {
  for (const auto& [key, metric] : {std::pair{"inserted", "numTargetRowsInserted"},
                                    {"updated", "numTargetRowsUpdated"},
                                    {"deleted", "numTargetRowsDeleted"}}) {
    const auto count = CountIn(summary, std::string("spark.merge-into.num-target-rows-") + key);
    if (count >= 0) operation.metrics[metric] = *count;
  }
  return !operation.metrics.empty();
}

// Iceberg records only what happened to files. An UPDATE cannot be told from a MERGE, nor always from an overwrite.
// What may have inserted rows beside others that it kept is called a MERGE, of which UNDO is wary.
Operation ForeignOperation(const Json& summary) {
  const auto count = [&](const char* key) { return std::max<int64_t>(0, CountIn(summary, key).value_or(0)); };
  const std::string label = TextIn(summary, "operation");
  const bool replaces_partitions = static_cast<bool>(summary["replace-partitions"]);
  const bool rewrote_and_grew = count("deleted-records") > 0 && count("added-records") > count("deleted-records");
  Operation operation{.name = "WRITE", .user = TextIn(summary, "trino_user")};
  if (label == "replace") {
    operation.name = "OPTIMIZE";
  } else if (ReadSparkMerge(summary, operation) ||
             (label == "overwrite" && !replaces_partitions && (count("added-delete-files") > 0 || rewrote_and_grew))) {
    operation.name = "MERGE";
  } else if (label == "delete") {
    operation.name = "DELETE";
    // Rows that were deleted before are in both the new delete files and those that they replace.
    const int64_t rows =
        WrappingSum(count("deleted-records"), count("added-position-deletes") - count("removed-position-deletes"));
    if (rows > 0 && count("added-equality-deletes") == 0) operation.metrics["numDeletedRows"] = rows;
  } else if (!label.empty()) {
    operation.parameters["mode"] = label == "append" ? "Append" : "Overwrite";
    // Any other overwrite may have copied rows.
    if ((label == "append" || replaces_partitions) && summary["added-records"]) {
      operation.metrics["numOutputRows"] = count("added-records");
    }
  }
  return operation;
}

}  // namespace

void FileCounts::Count(FileContent content, int64_t record_count, int64_t size, std::optional<int64_t> vector_size) {
  FileCounts one{.bytes = vector_size.value_or(size), .delete_files = content == FileContent::kData ? 0 : 1};
  if (content == FileContent::kData) {
    one.data_files = 1;
    one.records = record_count;
  } else if (content == FileContent::kEqualityDeletes) {
    one.equality_delete_files = 1;
    one.equality_deletes = record_count;
  } else {
    (vector_size ? one.vectors : one.position_delete_files) = 1;
    one.position_deletes = record_count;
  }
  Add(one);
}

void FileCounts::Add(const FileCounts& other) {
  for (const Counter& counter : kCounters)
    this->*counter.member = WrappingSum(this->*counter.member, other.*counter.member);
}

Properties MakeSummary(const Change& change, const FileCounts& added, const FileCounts& removed,
                       const SnapshotRecord* parent, std::optional<Version> replaced_head) {
  const Operation& operation = change.operation;
  Properties summary = {{"operation", OperationLabel(change)},
                        {"engine-name", "Lakebed"},
                        {"engine-version", kRelease},
                        {kChangeIdKey, change.id},
                        {kOperationKey, operation.name}};
  WriteCounters(added, removed, parent, summary);
  for (const auto& [name, value] : operation.parameters) summary[std::string(kParameterPrefix) + name] = value;
  for (const auto& [name, count] : operation.metrics)
    summary[std::string(kMetricPrefix) + name] = std::to_string(count);
  if (!operation.user.empty()) summary[kUserKey] = operation.user;
  if (!operation.message.empty()) summary[kMessageKey] = operation.message;
  if (change.restore && replaced_head) summary[kReplacedHeadKey] = std::to_string(*replaced_head);
  if (change.blind) summary[kBlindKey] = "true";
  if (change.metadata || change.restore) summary[kSetsMetadataKey] = "true";
  return summary;
}

CommitRecord CommitRecordOf(const SnapshotRecord& snapshot) {
  const Json summary = snapshot.ParseSummary();
  CommitRecord record{.version = snapshot.id, .previous = snapshot.parent_id, .timestamp = snapshot.timestamp};
  record.id = TextIn(summary, kChangeIdKey);
  if (record.id.empty()) {
    record.operation = ForeignOperation(summary);
  } else {
    ReadOwnOperation(summary, record);
  }
  record.changed_rows = ChangedRows(record.operation);
  record.changes_rows = TextIn(summary, "operation") != "replace";
  record.engine = TextIn(summary, "engine-name");
  if (const Json version = summary["engine-version"]) record.engine += "/" + version.Text();
  for (const auto& [key, metric] : {std::pair{"added-data-files", "numAddedFiles"},
                                    {"deleted-data-files", "numRemovedFiles"},
                                    {"added-files-size", "numAddedBytes"},
                                    {"removed-files-size", "numRemovedBytes"}}) {
    if (const auto count = CountIn(summary, key)) record.operation.metrics.emplace(metric, *count);
  }
  return record;
}

Properties MembersWithPrefix(const Properties& properties, std::string_view prefix) {
  Properties members;
  auto member = properties.lower_bound(std::string(prefix));
  for (; member != properties.end() && member->first.starts_with(prefix); ++member) {
    members.emplace(member->first.substr(prefix.size()), member->second);
  }
  return members;
}

}  // namespace lakebed::iceberg
