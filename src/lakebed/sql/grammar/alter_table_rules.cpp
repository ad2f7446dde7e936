// Spark's forms of ALTER TABLE. A statement that DuckDB can parse whole is left to it.

#include "duckdb/parser/statement/alter_statement.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/grammar/alteration.hpp"
#include "lakebed/sql/grammar/rules.hpp"
#include "lakebed/sql/grammar/table_clauses.hpp"

namespace lakebed::sql {
namespace {

using Kind = Alteration::Kind;
using Steps = std::vector<Alteration>;

std::vector<std::string> PartsOfPath(const Syntax& path) {
  std::vector<std::string> parts = path.Texts("ReservedIdentifier");
  parts.insert(parts.begin(), path["Identifier"].Text());
  return parts;
}

std::optional<std::string> PlaceIn(const Syntax& syntax) {
  const auto place = syntax.Find("LakePlace");
  if (!place) return std::nullopt;
  return place->Has("AFTER") ? (*place)["ColId"].Text() : "";
}

std::shared_ptr<const duckdb::ParsedExpression> Shared(ExpressionPtr expression) {
  return std::shared_ptr<const duckdb::ParsedExpression>(expression.release());
}

void ReadAddColumns(const Syntax& syntax, Steps& steps) {
  for (const Syntax& column : syntax.All("LakeNewColumn")) {
    const auto value = column.Find("DefaultValue");
    steps.push_back({.kind = Kind::kAddColumn,
                     .path = PartsOfPath(column["LakeColumnPath"]),
                     .text = CommentIn(column),
                     .type = column["Type"].As<LogicalType>(),
                     .expression = value ? Shared(value->As<duckdb::ColumnConstraintEntry>().expression) : nullptr,
                     .required = column.Has("NotNullColumnConstraint"),
                     .after = PlaceIn(column),
                     .lenient = syntax.Has("IfNotExists")});
  }
}

void ReadDropColumns(const Syntax& syntax, Steps& steps) {
  for (const Syntax& path : syntax.All("LakeColumnPath")) {
    steps.push_back({.kind = Kind::kDropColumn, .path = PartsOfPath(path), .lenient = syntax.Has("IfExists")});
  }
}

void ReadRenameColumn(const Syntax& syntax, Steps& steps) {
  steps.push_back(
      {.kind = Kind::kRenameColumn, .path = PartsOfPath(syntax["LakeColumnPath"]), .text = syntax["ColId"].Text()});
}

void ReadChangeColumn(const Syntax& syntax, Steps& steps) {
  const auto path = PartsOfPath(syntax["LakeColumnPath"]);
  if (const auto type = syntax.Find("Type")) {
    steps.push_back({.kind = Kind::kChangeType, .path = path, .type = type->As<LogicalType>()});
  }
  if (syntax.Has("NULL")) steps.push_back({.kind = Kind::kSetNullability, .path = path, .required = syntax.Has("SET")});
  if (syntax.Has("LakeComment"))
    steps.push_back({.kind = Kind::kCommentColumn, .path = path, .text = CommentIn(syntax)});
  if (const auto after = PlaceIn(syntax)) steps.push_back({.kind = Kind::kMoveColumn, .path = path, .after = after});
}

void ReadSetProperties(const Syntax& syntax, Steps& steps) {
  steps.push_back({.kind = Kind::kSetProperties, .properties = PropertiesIn(syntax)});
}

void ReadUnsetProperties(const Syntax& syntax, Steps& steps) {
  steps.push_back({.kind = Kind::kUnsetProperties, .lenient = syntax.Has("IfExists")});
  for (const std::string& key : syntax.Texts("LakePropertyKey")) steps.back().properties[key];
}

void ReadPartitionField(const Syntax& syntax, Steps& steps) {
  const std::vector<Syntax> fields = syntax.All("LakeValue");
  if (!syntax.Has("ADD"))
    steps.push_back({.kind = Kind::kDropPartitionField, .expression = Shared(fields.front().Expression())});
  if (syntax.Has("DROP")) return;
  const auto name = syntax.Find("ColId");
  steps.push_back({.kind = Kind::kAddPartitionField,
                   .text = name ? name->Text() : "",
                   .expression = Shared(fields.back().Expression())});
}

void ReadIdentifierFields(const Syntax& syntax, Steps& steps) {
  const bool sets = syntax.Has("SET");
  if (sets) steps.push_back({.kind = Kind::kDropIdentifierField});
  for (const Syntax& path : syntax.All("LakeColumnPath")) {
    steps.push_back({.kind = sets ? Kind::kAddIdentifierField : Kind::kDropIdentifierField, .path = PartsOfPath(path)});
  }
}

struct AlterForm {
  const char* rule;
  const char* body;
  void (*read)(const Syntax&, Steps&);
};

// Those that start with keywords come before those that could take the keywords for a column and its type.
constexpr AlterForm kAlterForms[] = {
    {"LakeSetProperties", "'SET' LakeProperties", ReadSetProperties},
    {"LakeUnsetProperties", "'UNSET' 'TBLPROPERTIES' IfExists? Parens(List(LakePropertyKey))", ReadUnsetProperties},
    {"LakePartitionField",
     "('ADD' 'PARTITION' 'FIELD' LakeValue ('AS' ColId)?) / ('DROP' 'PARTITION' 'FIELD' LakeValue) / "
     "('REPLACE' 'PARTITION' 'FIELD' LakeValue 'WITH' LakeValue ('AS' ColId)?)",
     ReadPartitionField},
    {"LakeIdentifierFields", "('SET' / 'DROP') 'IDENTIFIER' 'FIELDS' List(LakeColumnPath)", ReadIdentifierFields},
    {"LakeAddColumns", "'ADD' ('COLUMNS' / 'COLUMN')? IfNotExists? (Parens(List(LakeNewColumn)) / List(LakeNewColumn))",
     ReadAddColumns},
    {"LakeDropColumns", "'DROP' ('COLUMNS' / 'COLUMN') IfExists? (Parens(List(LakeColumnPath)) / List(LakeColumnPath))",
     ReadDropColumns},
    {"LakeRenameColumn", "'RENAME' 'COLUMN' LakeColumnPath 'TO' ColId", ReadRenameColumn},
    {"LakeChangeColumn",
     "('ALTER' / 'CHANGE') 'COLUMN'? LakeColumnPath (('TYPE' Type) / (('SET' / 'DROP') 'NOT' 'NULL') / LakeComment / "
     "LakePlace)+",
     ReadChangeColumn},
};

StatementPtr SparkAlterTable(const Syntax& syntax) {
  const auto name = syntax["BaseTableName"].As<duckdb::unique_ptr<duckdb::BaseTableRef>>()->GetQualifiedName();
  const duckdb::AlterEntryData table(name, syntax.Has("LakeIfTableExists") ? duckdb::OnEntryNotFound::RETURN_NULL
                                                                           : duckdb::OnEntryNotFound::THROW_EXCEPTION);
  auto statement = duckdb::make_uniq<duckdb::AlterStatement>();
  for (const AlterForm& form : kAlterForms) {
    if (const auto match = syntax.Find(form.rule)) {
      Steps steps;
      form.read(*match, steps);
      statement->info = duckdb::make_uniq<LakeAlterInfo>(table, std::move(steps), match->Source());
    }
  }
  return statement;
}

// DuckDB parses this form, only to refuse it.
duckdb::unique_ptr<duckdb::AlterTableInfo> DropCheckInfo(const Syntax& syntax) {
  const Alteration step = {
      .kind = Kind::kDropCheck, .text = syntax["ConstraintName"].Text(), .lenient = syntax.Has("IfExists")};
  return duckdb::make_uniq<LakeAlterInfo>(duckdb::AlterEntryData(), Steps{step}, syntax.Source());
}

}  // namespace

void AddAlterTableRules(Rules& rules) {
  rules.Define("LakeColumnPath <- Identifier ('.' ReservedIdentifier)*");
  rules.Define("LakePlace <- 'FIRST' / ('AFTER' ColId)");
  rules.Define(
      "LakeNewColumn <- LakeColumnPath Type (NotNullColumnConstraint / DefaultValue / LakeComment / LakePlace)*");
  rules.Define("LakeIfTableExists <- 'IF' 'EXISTS'");
  std::string forms;
  for (const AlterForm& form : kAlterForms) {
    rules.Define(Concat(form.rule, " <- ", form.body));
    forms += Concat(forms.empty() ? "" : " / ", form.rule);
  }
  rules.RequireWhole("AlterStatement");
  rules.Statement("LakeAlterTable <- 'ALTER' 'TABLE' LakeIfTableExists? BaseTableName (" + forms + ")",
                  SparkAlterTable);
  rules.Rebuild("DropConstraint", DropCheckInfo);
}

}  // namespace lakebed::sql
