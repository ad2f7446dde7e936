// Spark's CREATE TABLE. A statement that DuckDB can parse whole is left to it.

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/constraints/check_constraint.hpp"
#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "duckdb/parser/expression/columnref_expression.hpp"
#include "duckdb/parser/expression/operator_expression.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"
#include "duckdb/parser/parsed_expression_iterator.hpp"
#include "duckdb/parser/statement/create_statement.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/grammar/rules.hpp"
#include "lakebed/sql/grammar/table_clauses.hpp"
#include "lakebed/sql/grammar/table_options.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ConstantExpression;
using duckdb::CreateTableInfo;
using ConstraintPtr = duckdb::unique_ptr<duckdb::Constraint>;
using Transforms = duckdb::PEGTransformerFactory;

// DuckDB takes `s.x` for a table's column, and refuses it in a generated column.
void ExtractMembers(ExpressionPtr& expression) {
  duckdb::ParsedExpressionIterator::EnumerateChildren(*expression, ExtractMembers);
  if (expression->GetExpressionClass() != duckdb::ExpressionClass::COLUMN_REF) return;
  const auto names = expression->Cast<duckdb::ColumnRefExpression>().ColumnNames();
  if (names.size() > 1) expression = duckdb::make_uniq<duckdb::ColumnRefExpression>(names.front());
  for (size_t part = 1; part < names.size(); ++part) {
    expression =
        duckdb::make_uniq<duckdb::OperatorExpression>(duckdb::ExpressionType::STRUCT_EXTRACT, std::move(expression),
                                                      ConstantExpression::String(names[part].GetIdentifierName()));
  }
}

duckdb::GeneratedColumnDefinition GeneratedColumn(const Syntax& syntax) {
  if (const auto generated = syntax.Find("Generated"); generated && !generated->As<bool>()) {
    throw duckdb::ParserException("for a generated column, GENERATED ALWAYS must be specified");
  }
  // Its transform refuses STORED.
  if (const auto kind = syntax.Find("GeneratedColumnType")) kind->As<bool>();
  duckdb::GeneratedColumnDefinition column{.expr = syntax["LakeValue"].Expression()};
  ExtractMembers(column.expr);
  return column;
}

// DuckDB drops a constraint's name. As the expression's alias it changes nothing for DuckDB's own tables.
void KeepCheckName(const Syntax& syntax, ConstraintPtr& constraint) {
  const auto name = syntax.Find("ConstraintNameClause");
  if (name && constraint && constraint->type == duckdb::ConstraintType::CHECK) {
    constraint->Cast<duckdb::CheckConstraint>().expression->SetAlias(
        duckdb::Identifier((*name)["ConstraintName"].Text()));
  }
}

void KeepColumnCheckName(const Syntax& syntax, duckdb::ColumnConstraintEntry& entry) {
  KeepCheckName(syntax, entry.constraint);
}

std::optional<Syntax> AtMostOne(const Syntax& syntax, const char* rule, const char* clause) {
  if (syntax.All(rule).size() > 1) throw Error(ErrorKind::kInvalidInput, "CREATE TABLE has ", clause, " twice");
  return syntax.Find(rule);
}

std::string IdentityOption(const Syntax& identity) {
  const auto number = [&](const char* rule) {
    const auto clause = identity.Find(rule);
    return clause ? (*clause)["LakeSignedNumber"].Text() : "1";
  };
  return Concat(number("LakeIdentityStart"), " ", number("LakeIdentityStep"), " ", identity.Has("DEFAULT") ? 1 : 0);
}

duckdb::CreateTableColumnElement ColumnElement(const Syntax& syntax, CreateTableInfo& info) {
  auto element = Transforms::TransformCreateTableColumnDefinition(
      syntax.transformer(), syntax["ColumnDefinition"].As<duckdb::ConstraintColumnDefinition>());
  duckdb::ColumnDefinition& column = element.column_definition->column_definition;
  if (syntax.Has("LakeComment")) column.SetComment(Value(CommentIn(syntax)));
  if (syntax.Has("NotNullColumnConstraint")) {
    element.column_definition->constraint_types.emplace_back(false, duckdb::ConstraintType::NOT_NULL);
  }
  if (const auto value = syntax.Find("DefaultValue")) {
    if (column.Generated() || column.HasDefaultValue()) {
      throw Error(ErrorKind::kInvalidInput, "Column ", column.Name().GetIdentifierName(),
                  " has two ways to get a value");
    }
    column.SetDefaultValue(value->As<duckdb::ColumnConstraintEntry>().expression);
  }
  if (const auto identity = syntax.Find("LakeIdentity")) {
    info.options[kIdentityOption + column.Name()] = ConstantExpression::String(IdentityOption(*identity));
  }
  return element;
}

void ReadColumns(const Syntax& syntax, CreateTableInfo& info) {
  if (const auto names = syntax.Find("IdentifierList")) {
    if (!syntax.Has("SelectStatement"))
      throw Error(ErrorKind::kInvalidInput, "Give each column a type, or add AS and a query");
    info.columns = names->As<duckdb::ColumnList>();
    return;
  }
  duckdb::vector<duckdb::CreateTableColumnElement> elements;
  for (const Syntax& element : syntax.All("LakeTableElement")) {
    const auto constraint = element.Find("CreateTableConstraint");
    elements.push_back(constraint ? constraint->As<duckdb::CreateTableColumnElement>() : ColumnElement(element, info));
  }
  auto all = Transforms::TransformCreateTableColumnList(syntax.transformer(), std::move(elements));
  info.columns = std::move(all.columns);
  info.constraints = std::move(all.constraints);
}

// An entry with a type also adds the column.
void ReadPartitioning(const Syntax& clause, CreateTableInfo& info) {
  for (const Syntax& entry : clause.All("LakePartitionEntry")) {
    if (const auto value = entry.Find("LakeValue")) {
      info.partition_keys.push_back(value->Expression());
      continue;
    }
    duckdb::ColumnDefinition column(duckdb::Identifier(entry["Identifier"].Text()), entry["Type"].As<LogicalType>());
    if (entry.Has("LakeComment")) column.SetComment(Value(CommentIn(entry)));
    if (entry.Has("NotNullColumnConstraint")) {
      info.constraints.push_back(
          duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(info.columns.LogicalColumnCount())));
    }
    info.partition_keys.push_back(duckdb::make_uniq<duckdb::ColumnRefExpression>(column.Name()));
    info.columns.AddColumn(std::move(column));
  }
}

void ReadClauses(const Syntax& clauses, CreateTableInfo& info) {
  if (const auto format = AtMostOne(clauses, "LakeUsing", "USING")) {
    info.options[kFormatOption] =
        ConstantExpression::String(duckdb::StringUtil::Lower((*format)["ColIdOrString"].Text()));
  }
  if (const auto location = AtMostOne(clauses, "LakeLocation", "LOCATION")) {
    info.options[kLocationOption] = ConstantExpression::String((*location)["StringLiteral"].Text());
  }
  if (const auto comment = AtMostOne(clauses, "LakeTableComment", "COMMENT"))
    info.comment = Value(comment->Texts("StringLiteral").at(0));
  if (const auto partitioning = AtMostOne(clauses, "LakePartitioning", "PARTITIONED BY"))
    ReadPartitioning(*partitioning, info);
  for (const auto& [key, value] : PropertiesIn(clauses)) {
    ExpressionPtr option = ConstantExpression::String(value);
    option->SetAlias(duckdb::Identifier(key));
    info.options.emplace(Concat(kPropertyOption, info.options.size()), std::move(option));
  }
}

void ReadQuery(const Syntax& syntax, CreateTableInfo& info) {
  const auto is_typed = [](const auto& column) { return column.Type().id() != LogicalTypeId::UNKNOWN; };
  for (const auto& column : info.columns.Logical()) {
    if (is_typed(column)) {
      throw Error(ErrorKind::kInvalidInput,
                  "CREATE TABLE ... AS takes its types from the query: cast there, and leave out the type of ",
                  column.Name().GetIdentifierName());
    }
  }
  if (!info.constraints.empty())
    throw Error(ErrorKind::kInvalidInput, "CREATE TABLE ... AS takes no constraints: add them with ALTER TABLE");
  const auto with_data = syntax.Find("WithData");
  info.query =
      Transforms::TransformCreateTableAs(syntax.transformer(), {}, {}, {}, syntax["SelectStatement"].As<StatementPtr>(),
                                         with_data && with_data->As<bool>())
          .select_statement;
}

StatementPtr SparkCreateTable(const Syntax& syntax) {
  auto statement = Transforms::TransformCreateTableStmt(
      syntax.transformer(), syntax.Has("IfNotExists") ? duckdb::optional<bool>(true) : duckdb::nullopt,
      syntax["QualifiedName"].As<duckdb::QualifiedName>(), duckdb::CreateTableDefinition(), {});
  auto& info = statement->info->Cast<CreateTableInfo>();
  ReadColumns(syntax, info);
  ReadClauses(syntax, info);
  if (syntax.Has("SelectStatement")) {
    ReadQuery(syntax, info);
  } else if (info.columns.empty()) {
    if (!syntax.Has("LakeLocation")) {
      throw Error(ErrorKind::kInvalidInput,
                  "CREATE TABLE needs columns, AS and a query, or the LOCATION of a table to adopt");
    }
    info.columns.AddColumn(duckdb::ColumnDefinition(kAdoptedColumns, LogicalType::BOOLEAN));
  }
  const auto temporary = syntax.Find("Temporary");
  return Transforms::TransformCreateStatement(
      syntax.transformer(), syntax.Has("OrReplace") ? duckdb::optional<bool>(true) : duckdb::nullopt,
      temporary ? duckdb::optional(temporary->As<duckdb::SecretPersistType>()) : duckdb::nullopt, std::move(statement));
}

}  // namespace

Properties PropertiesIn(const Syntax& syntax) {
  Properties properties;
  for (const Syntax& property : syntax.All("LakeProperty")) {
    const std::string key = property["LakePropertyKey"].Text();
    const Syntax value = property["LakePropertyValue"];
    const std::string text = value.Has("StringLiteral") ? value.Text() : duckdb::StringUtil::Lower(value.Text());
    if (key.empty()) throw Error(ErrorKind::kInvalidInput, "A property needs a name");
    if (!properties.emplace(key, text).second)
      throw Error(ErrorKind::kInvalidInput, "Property ", key, " is given twice");
  }
  return properties;
}

std::string CommentIn(const Syntax& syntax) {
  const auto comment = syntax.Find("LakeComment");
  return comment ? (*comment)["StringLiteral"].Text() : "";
}

void AddCreateTableRules(Rules& rules) {
  rules.Reword("GeneratedColumn <- Generated? 'AS' Parens(LakeValue) GeneratedColumnType?");
  rules.Rebuild("GeneratedColumn", GeneratedColumn);
  rules.Amend("TopLevelConstraint", KeepCheckName);
  rules.Amend("NameableColumnConstraint", KeepColumnCheckName);

  rules.Define("LakeComment <- 'COMMENT' StringLiteral");
  rules.Define("LakeSignedNumber <- ('-' / '+')? NumberLiteral");
  rules.Define("LakeIdentityStart <- 'START' 'WITH' LakeSignedNumber");
  rules.Define("LakeIdentityStep <- 'INCREMENT' 'BY' LakeSignedNumber");
  rules.Define(
      "LakeIdentity <- 'GENERATED' ('ALWAYS' / ('BY' 'DEFAULT')) 'AS' 'IDENTITY' "
      "Parens((LakeIdentityStart / LakeIdentityStep)+)?");
  rules.Define("LakeColumn <- ColumnDefinition (LakeComment / LakeIdentity / NotNullColumnConstraint / DefaultValue)*");
  rules.Define("LakeTableElement <- LakeColumn / CreateTableConstraint");

  rules.Define("LakePropertyKey <- StringLiteral / (ReservedIdentifier ('.' ReservedIdentifier)*)");
  rules.Define("LakePropertyValue <- StringLiteral / LakeSignedNumber / 'TRUE' / 'FALSE'");
  rules.Define("LakeProperty <- LakePropertyKey '='? LakePropertyValue");
  rules.Define("LakeProperties <- 'TBLPROPERTIES' Parens(List(LakeProperty))");
  rules.Define("LakeUsing <- 'USING' ColIdOrString");
  rules.Define("LakeLocation <- 'LOCATION' StringLiteral");
  rules.Define("LakeTableComment <- 'COMMENT' StringLiteral");
  rules.Define("LakePartitionEntry <- (Identifier Type NotNullColumnConstraint? LakeComment?) / LakeValue");
  rules.Define("LakePartitioning <- 'PARTITIONED' 'BY' Parens(List(LakePartitionEntry))");

  rules.RequireWhole("CreateStatement");
  rules.Statement(
      "LakeCreateTable <- 'CREATE' OrReplace? Temporary? 'EXTERNAL'? 'TABLE' IfNotExists? QualifiedName "
      "(IdentifierList / Parens(List(LakeTableElement)))? "
      "(LakeUsing / LakePartitioning / LakeLocation / LakeTableComment / LakeProperties)* "
      "('AS' SelectStatement WithData?)?",
      SparkCreateTable);
}

}  // namespace lakebed::sql
