#pragma once

#include <optional>
#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "lakebed/model/change.hpp"
#include "lakebed/sql/ddl/clauses.hpp"
#include "lakebed/sql/grammar/alteration.hpp"

namespace lakebed::sql {

// A rule that the table's rows must already keep.
struct RowRule {
  // DuckDB SQL that is true for a row that breaks it.
  std::string violation;
  // Completes "Cannot ...".
  std::string change;
  // The top-level columns that show why a row breaks it.
  std::vector<std::string> columns;
};

// Applies the steps of one statement to a copy of a table's metadata. What only one format forbids is left to it.
class MetadataEditor {
 public:
  MetadataEditor(duckdb::ClientContext& context, TableMetadata metadata)
      : context_(context), metadata_(std::move(metadata)) {}

  void Apply(const Alteration& step);

  const TableMetadata& metadata() const { return metadata_; }
  const std::vector<RowRule>& new_rules() const { return new_rules_; }
  const Operation& operation() const { return operation_; }

 private:
  void AddColumn(const Alteration& step);
  void DropColumn(const Alteration& step);
  void RenameColumn(const Alteration& step);
  void ChangeType(const Alteration& step);
  void SetNullability(const Alteration& step);
  void MoveColumn(const ColumnPath& path, const std::string& after);
  void AddConstraint(const Alteration& step);
  void DropConstraint(const Alteration& step);
  void UnsetProperties(const Alteration& step);
  void AddPartitionField(const Alteration& step);
  void DropPartitionField(const Alteration& step);
  void SetIdentifier(const ColumnPath& path, bool is_identifier);

  // The columns of the table or the members of a struct, among which the path ends.
  std::vector<Field>& Siblings(const ColumnPath& path);
  // SQL for the column or member, which may lie in no list or map.
  std::string ColumnSql(const ColumnPath& path);
  // Throws if a constraint or generated column uses it. `verb` is what cannot be done then.
  void RequireUnused(const ColumnPath& path, const char* verb);
  LogicalType BoundType(LogicalType type);
  void Note(const char* operation, const std::string& parameter, const std::string& value);

  duckdb::ClientContext& context_;
  TableMetadata metadata_;
  std::vector<RowRule> new_rules_;
  Operation operation_;
};

// What relies on the column or member, such as "the constraint c". Nothing when no stored expression does.
std::optional<std::string> UserOfColumn(const TableMetadata& metadata, const ColumnPath& path);

}  // namespace lakebed::sql
