#include "lakebed/sql/catalog/alter_table.hpp"
#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/parser/constraints/check_constraint.hpp"
#include "duckdb/parser/expression/cast_expression.hpp"
#include "duckdb/parser/expression/columnref_expression.hpp"
#include "duckdb/parser/parsed_data/comment_on_column_info.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/ddl/metadata_editor.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/table/metadata_changes.hpp"

namespace lakebed::sql {
namespace {

using duckdb::AlterTableType;
using duckdb::IdentifiersToStrings;
using Alterations = std::vector<Alteration>;
using StepKind = Alteration::Kind;

std::shared_ptr<const duckdb::ParsedExpression> CopyOf(const duckdb::ParsedExpression* expression) {
  return std::shared_ptr<const duckdb::ParsedExpression>(expression ? expression->Copy().release() : nullptr);
}

std::string CommentText(const Value& comment) { return comment.IsNull() ? "" : comment.ToString(); }

Alteration AddColumnStep(ColumnPath parent, const duckdb::ColumnDefinition& column, bool lenient) {
  parent.push_back(column.Name().GetIdentifierName());
  return {.kind = StepKind::kAddColumn,
          .path = std::move(parent),
          .type = column.Type(),
          .expression = CopyOf(column.HasDefaultValue() ? &column.DefaultValue() : nullptr),
          .lenient = lenient};
}

Alteration ChangeTypeStep(const duckdb::ChangeColumnTypeInfo& change) {
  // Without USING, the binder has put this cast in its place.
  const bool only_casts = change.target_type.id() != LogicalTypeId::UNKNOWN &&
                          change.expression->Equals(duckdb::CastExpression(
                              change.target_type, duckdb::make_uniq<duckdb::ColumnRefExpression>(change.column_path)));
  if (!only_casts) {
    throw Error(ErrorKind::kUnsupported,
                "ALTER COLUMN ... USING would rewrite every file. Use CREATE OR REPLACE TABLE ... AS SELECT, which "
                "keeps the history");
  }
  return {.kind = StepKind::kChangeType, .path = IdentifiersToStrings(change.column_path), .type = change.target_type};
}

Alteration AddCheckStep(const duckdb::Constraint& constraint) {
  if (constraint.type != duckdb::ConstraintType::CHECK) {
    throw Error(ErrorKind::kUnsupported, "Neither Delta nor Iceberg enforces PRIMARY KEY, UNIQUE or FOREIGN KEY");
  }
  const auto& condition = *constraint.Cast<duckdb::CheckConstraint>().expression;
  return {
      .kind = StepKind::kAddCheck, .text = condition.GetAlias().GetIdentifierName(), .expression = CopyOf(&condition)};
}

Alterations StepsOfAlterTable(const duckdb::AlterTableInfo& info) {
  switch (info.alter_table_type) {
    case LakeAlterInfo::kType:
      return info.Cast<LakeAlterInfo>().steps;
    case AlterTableType::ADD_COLUMN: {
      const auto& add = info.Cast<duckdb::AddColumnInfo>();
      return {AddColumnStep({}, add.new_column, add.if_column_not_exists)};
    }
    case AlterTableType::ADD_FIELD: {
      const auto& add = info.Cast<duckdb::AddFieldInfo>();
      return {AddColumnStep(IdentifiersToStrings(add.column_path), add.new_field, add.if_field_not_exists)};
    }
    case AlterTableType::REMOVE_COLUMN: {
      const auto& drop = info.Cast<duckdb::RemoveColumnInfo>();
      return {{.kind = StepKind::kDropColumn,
               .path = {drop.removed_column.GetIdentifierName()},
               .lenient = drop.if_column_exists}};
    }
    case AlterTableType::REMOVE_FIELD: {
      const auto& drop = info.Cast<duckdb::RemoveFieldInfo>();
      return {{.kind = StepKind::kDropColumn,
               .path = IdentifiersToStrings(drop.column_path),
               .lenient = drop.if_column_exists}};
    }
    case AlterTableType::RENAME_COLUMN: {
      const auto& rename = info.Cast<duckdb::RenameColumnInfo>();
      return {{.kind = StepKind::kRenameColumn,
               .path = {rename.old_name.GetIdentifierName()},
               .text = rename.new_name.GetIdentifierName()}};
    }
    case AlterTableType::RENAME_FIELD: {
      const auto& rename = info.Cast<duckdb::RenameFieldInfo>();
      return {{.kind = StepKind::kRenameColumn,
               .path = IdentifiersToStrings(rename.column_path),
               .text = rename.new_name.GetIdentifierName()}};
    }
    case AlterTableType::ALTER_COLUMN_TYPE:
      return {ChangeTypeStep(info.Cast<duckdb::ChangeColumnTypeInfo>())};
    case AlterTableType::SET_DEFAULT: {
      const auto& change = info.Cast<duckdb::SetDefaultInfo>();
      return {{.kind = StepKind::kSetDefault,
               .path = IdentifiersToStrings(change.column_path),
               .expression = CopyOf(change.expression.get())}};
    }
    case AlterTableType::SET_NOT_NULL:
      return {{.kind = StepKind::kSetNullability,
               .path = IdentifiersToStrings(info.Cast<duckdb::SetNotNullInfo>().column_path),
               .required = true}};
    case AlterTableType::DROP_NOT_NULL:
      return {{.kind = StepKind::kSetNullability,
               .path = IdentifiersToStrings(info.Cast<duckdb::DropNotNullInfo>().column_path)}};
    case AlterTableType::ADD_CONSTRAINT:
      return {AddCheckStep(*info.Cast<duckdb::AddConstraintInfo>().constraint)};
    case AlterTableType::SET_PARTITIONED_BY: {
      Alterations steps = {{.kind = StepKind::kClearPartitioning}};
      for (const auto& key : info.Cast<duckdb::SetPartitionedByInfo>().partition_keys) {
        steps.push_back({.kind = StepKind::kAddPartitionField, .expression = CopyOf(key.get())});
      }
      return steps;
    }
    case AlterTableType::SET_TABLE_OPTIONS: {
      Alteration step = {.kind = StepKind::kSetProperties};
      for (const auto& [key, value] : info.Cast<duckdb::SetTableOptionsInfo>().table_options)
        step.properties[key] = OptionText(key, value.get());
      return {step};
    }
    case AlterTableType::RESET_TABLE_OPTIONS: {
      Alteration step = {.kind = StepKind::kUnsetProperties};
      for (const auto& key : info.Cast<duckdb::ResetTableOptionsInfo>().table_options)
        step.properties[key.GetIdentifierName()];
      return {step};
    }
    default:
      throw Error(ErrorKind::kUnsupported, "Delta and Iceberg tables do not support ", info.ToString());
  }
}

Alterations StepsOf(const duckdb::AlterInfo& info) {
  switch (info.type) {
    case duckdb::AlterType::ALTER_TABLE:
      return StepsOfAlterTable(info.Cast<duckdb::AlterTableInfo>());
    case duckdb::AlterType::SET_COMMENT:
      return {
          {.kind = StepKind::kCommentTable, .text = CommentText(info.Cast<duckdb::SetCommentInfo>().comment_value)}};
    case duckdb::AlterType::SET_COLUMN_COMMENT: {
      const auto& comment = info.Cast<duckdb::SetColumnCommentInfo>();
      return {{.kind = StepKind::kCommentColumn,
               .path = {comment.column_name.GetIdentifierName()},
               .text = CommentText(comment.comment_value)}};
    }
    default:
      throw Error(ErrorKind::kUnsupported, "Delta and Iceberg tables do not support ", info.ToString());
  }
}

// Rows that others add meanwhile conflict with the new rule, so this read needs no record.
void RequireRowsKeep(duckdb::ClientContext& context, OpenTable& table, const RowRule& rule) {
  const auto source = std::make_shared<ScanSource>(GetRuntime(context), table.table().name, table.transaction().view());
  std::string columns = "1";
  for (const std::string& column : rule.columns)
    columns += ", " + duckdb::SQLQuotedIdentifier::ToString(column) + "::VARCHAR";
  InnerQuery(context).Run(
      Concat("SELECT ", columns, " FROM ", ScanSql(source), " WHERE ", rule.violation, " LIMIT 1"),
      [&](duckdb::DataChunk& rows) {
        if (rows.size() == 0) return;
        std::string values;
        for (size_t i = 0; i < rule.columns.size(); ++i) {
          values += Concat(i == 0 ? " with " : ", ", rule.columns[i], " = ", rows.GetValue(i + 1, 0).ToString());
        }
        throw Error(ErrorKind::kConstraint, "Cannot ", rule.change, ": table ", table.table().name, " has a row",
                    values, " that would break it. ",
                    rule.columns.empty() ? "Add the column without it, fill it, then use SET NOT NULL"
                                         : "Update or delete such rows first");
      });
}

}  // namespace

std::string AlterTable(duckdb::ClientContext& context, OpenTable& table, const duckdb::AlterInfo& info) {
  Transaction& transaction = table.BeginWrite(context);
  const ViewPtr before = transaction.view();
  MetadataEditor editor(context, before->metadata());
  for (const Alteration& step : StepsOf(info)) editor.Apply(step);
  if (SameDefinition(before->metadata(), editor.metadata())) return "";

  // The format's objection comes before a scan that may take long.
  if (!editor.new_rules().empty())
    table.format().Admit(transaction.base().get(), &before->metadata(), editor.metadata(), false);
  for (const RowRule& rule : editor.new_rules()) RequireRowsKeep(context, table, rule);
  std::string notice = transaction.SetMetadata(editor.metadata());
  table.EndWrite(context, editor.operation());
  return notice;
}

}  // namespace lakebed::sql
