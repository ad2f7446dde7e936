#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/model/partition.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed {

// A Delta version number or an Iceberg snapshot id. Only the format knows how two of them are ordered.
using Version = int64_t;
// Milliseconds since 1970-01-01 UTC, or a duration in milliseconds.
using Millis = int64_t;

enum class WriteMode : uint8_t { kMergeOnRead, kCopyOnWrite };

// The hidden columns in which a rewritten row keeps its id and the version that last changed it.
struct RowLineage {
  Field row_id;
  Field last_updated;
};

// Limits that the table sets on trying again after a lost race. Unset ones are Lakebed's to choose.
struct RetryLimits {
  std::optional<int64_t> retries;
  std::optional<Millis> min_wait;
  std::optional<Millis> max_wait;
  std::optional<Millis> total_timeout;
};

// What the table's properties and features ask of writers, in terms that both formats share.
struct TableRules {
  WriteMode delete_mode = WriteMode::kCopyOnWrite;
  WriteMode update_mode = WriteMode::kCopyOnWrite;
  WriteMode merge_mode = WriteMode::kCopyOnWrite;
  bool append_only = false;
  // Statements that change rows must also write change files.
  bool change_feed = false;
  // A schema that evolves with the data may also widen types.
  bool widens_types = false;
  // Set when rewritten rows must keep their ids.
  std::optional<RowLineage> row_lineage;

  bool partition_columns_in_files = false;
  bool field_ids_in_files = false;
  // The format cannot tell an empty partition value from NULL.
  bool empty_partition_value_is_null = false;
  int64_t target_file_size = int64_t{128} << 20;
  // A codec name of DuckDB's Parquet writer. Empty: Lakebed chooses.
  std::string compression;

  bool may_delete_files = true;
  // How long a replaced version's files are kept.
  Millis retention = 0;
  RetryLimits retry;
};

// Everything about one version of a table but its files.
struct TableMetadata {
  // Tells this table from another that is made later at the same path.
  std::string id;
  Schema schema;
  // The highest id that a field ever had, where the format counts them. Only the format reads it.
  FieldId last_field_id = 0;
  // Every spec that a file may have been written with, and the one for new files.
  std::vector<PartitionSpec> specs;
  PartitionSpec spec;
  // As SHOW TBLPROPERTIES lists them, without the comment and the constraints.
  Properties properties;
  std::string comment;
  // CHECK constraints: name to Spark SQL.
  Properties checks;
  // Derived from the rest by the format; editing it changes nothing.
  TableRules rules;

  // Throws kCorrupt for an id that the table does not have.
  const PartitionSpec& Spec(int32_t spec_id) const;
};

}  // namespace lakebed
