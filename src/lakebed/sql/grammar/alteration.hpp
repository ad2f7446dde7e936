#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duckdb/parser/parsed_data/alter_table_info.hpp"
#include "duckdb/parser/parsed_expression.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// One step of an ALTER TABLE or COMMENT statement, however it was spelled. The comments name the fields that it uses.
struct Alteration {
  enum class Kind : uint8_t {
    kAddColumn,            // path, type, required, text: the comment, expression: the default, after
    kDropColumn,           // path
    kRenameColumn,         // path, text: the new name
    kChangeType,           // path, type
    kSetNullability,       // path, required
    kSetDefault,           // path, expression or none
    kCommentColumn,        // path, text
    kMoveColumn,           // path, after
    kAddCheck,             // text: the name or nothing, expression
    kDropCheck,            // text
    kSetProperties,        // properties
    kUnsetProperties,      // the keys of properties
    kCommentTable,         // text
    kAddPartitionField,    // expression, text: the name or nothing
    kDropPartitionField,   // expression
    kClearPartitioning,    //
    kAddIdentifierField,   // path
    kDropIdentifierField,  // path, or none for all
  };

  Kind kind;
  std::vector<std::string> path;
  std::string text;
  // Not bound yet.
  LogicalType type;
  std::shared_ptr<const duckdb::ParsedExpression> expression;
  bool required = false;
  // The sibling that the column follows; empty for the first place.
  std::optional<std::string> after;
  Properties properties;
  // IF EXISTS or IF NOT EXISTS.
  bool lenient = false;
};

// The forms of ALTER TABLE that DuckDB has no class for. Its binder passes them through untouched.
struct LakeAlterInfo final : duckdb::AlterTableInfo {
  static constexpr auto kType = duckdb::AlterTableType::INVALID;

  LakeAlterInfo(const duckdb::AlterEntryData& table, std::vector<Alteration> all_steps, std::string written)
      : AlterTableInfo(kType, table), steps(std::move(all_steps)), clause(std::move(written)) {}

  duckdb::unique_ptr<AlterInfo> Copy() const override {
    return duckdb::make_uniq<LakeAlterInfo>(GetAlterEntryData(), steps, clause);
  }
  std::string ToString() const override {
    const bool lenient = if_not_found == duckdb::OnEntryNotFound::RETURN_NULL;
    return std::string("ALTER TABLE ") + (lenient ? "IF EXISTS " : "") + GetQualifiedName().ToString() + " " + clause;
  }

  std::vector<Alteration> steps;
  // What follows the table's name, as it was written.
  std::string clause;
};

}  // namespace lakebed::sql
