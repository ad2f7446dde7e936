#include "lakebed/sql/ddl/clauses.hpp"

#include <algorithm>
#include <map>

#include "duckdb/common/string_util.hpp"
#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/parser/expression/list.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "duckdb/planner/expression_binder/constant_binder.hpp"
#include "duckdb/planner/expression_iterator.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/spark/spark_sql.hpp"
#include "lakebed/sql/spark/writer.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ParsedExpression;
using duckdb::StringUtil;

[[noreturn]] void RefusePartitionKey(const ParsedExpression& expression) {
  throw Error(ErrorKind::kInvalidInput, "Cannot partition by ", expression.ToString(),
              ". Name a column, or use years(c), months(c), days(c), hours(c), bucket(n, c) or truncate(n, c)");
}

ColumnPath PathOf(const ParsedExpression& column) {
  return duckdb::IdentifiersToStrings(column.Cast<duckdb::ColumnRefExpression>().ColumnNames());
}

// As now() does, which DuckDB folds all the same.
bool DependsOnStatement(const duckdb::Expression& expression) {
  bool depends = expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION &&
                 expression.Cast<duckdb::BoundFunctionExpression>().Function().GetStability() !=
                     duckdb::FunctionStability::CONSISTENT;
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const duckdb::Expression& child) { depends = depends || DependsOnStatement(child); });
  return depends;
}

// Nothing when the value may differ from one statement to the next.
std::optional<Value> ConstantOf(duckdb::ClientContext& context, const ParsedExpression& expression,
                                const Field& field) {
  const auto binder = duckdb::Binder::CreateBinder(context);
  duckdb::ConstantBinder constants(*binder, context, "DEFAULT value");
  auto copy = expression.Copy();
  const auto bound = constants.Bind(copy);
  if (!bound->IsFoldable() || DependsOnStatement(*bound)) return std::nullopt;
  const Value value = duckdb::ExpressionExecutor::EvaluateScalar(context, *bound);
  try {
    return value.CastAs(context, field.type);
  } catch (const duckdb::Exception&) {
    throw Error(ErrorKind::kSchema, "The default ", value.ToSQLString(), " does not fit column ", field.name,
                ", which is ", field.type.ToString());
  }
}

}  // namespace

std::string Dotted(const ColumnPath& path) {
  return StringUtil::Join(duckdb::vector<std::string>(path.begin(), path.end()), ".");
}

Field* FindField(std::vector<Field>& siblings, const std::string& name) {
  const auto found =
      std::ranges::find_if(siblings, [&](const Field& each) { return StringUtil::CIEquals(each.name, name); });
  return found == siblings.end() ? nullptr : &*found;
}

Field* FindField(Schema& schema, const ColumnPath& path) {
  Field* field = nullptr;
  for (const std::string& name : path) {
    field = FindField(field ? field->children : schema.fields, name);
    if (!field) break;
  }
  return field;
}

Field& RequireField(Schema& schema, const ColumnPath& path) {
  if (Field* field = FindField(schema, path)) return *field;
  throw Error(ErrorKind::kSchema, "The table has no column ", Dotted(path));
}

PartitionKey PartitionKey::Of(const ParsedExpression& expression) {
  using Kind = Transform::Kind;
  static const std::map<std::string, Kind> kKinds = {
      {"identity", Kind::kIdentity}, {"bucket", Kind::kBucket}, {"truncate", Kind::kTruncate}, {"void", Kind::kVoid},
      {"year", Kind::kYear},         {"years", Kind::kYear},    {"month", Kind::kMonth},       {"months", Kind::kMonth},
      {"day", Kind::kDay},           {"days", Kind::kDay},      {"date", Kind::kDay},          {"hour", Kind::kHour},
      {"hours", Kind::kHour},        {"date_hour", Kind::kHour}};
  if (expression.GetExpressionClass() == ExpressionClass::COLUMN_REF) return {PathOf(expression), {}};
  // DuckDB parses date(c) as a cast.
  if (expression.GetExpressionClass() == ExpressionClass::CAST) {
    const auto& cast = expression.Cast<duckdb::CastExpression>();
    if (cast.TargetType().GetTypeName() != "date" || cast.Child().GetExpressionClass() != ExpressionClass::COLUMN_REF)
      RefusePartitionKey(expression);
    return {PathOf(cast.Child()), {.kind = Kind::kDay}};
  }
  if (expression.GetExpressionClass() != ExpressionClass::FUNCTION) RefusePartitionKey(expression);
  const auto& function = expression.Cast<duckdb::FunctionExpression>();
  const auto kind = kKinds.find(StringUtil::Lower(function.FunctionName().GetIdentifierName()));
  if (kind == kKinds.end()) RefusePartitionKey(expression);

  // Spark writes the number first, and Trino last.
  PartitionKey key = {{}, {.kind = kind->second}};
  for (const duckdb::FunctionArgument& each : function.GetArguments()) {
    const ParsedExpression& argument = each.GetExpression();
    int64_t number = 0;
    if (argument.GetExpressionClass() == ExpressionClass::COLUMN_REF && key.source.empty()) {
      key.source = PathOf(argument);
    } else if (argument.GetExpressionClass() == ExpressionClass::CONSTANT && key.transform.parameter == 0 &&
               argument.Cast<duckdb::ConstantExpression>().GetLiteral().TryGetInt64(number) && number > 0 &&
               number <= INT32_MAX) {
      key.transform.parameter = static_cast<int32_t>(number);
    } else {
      RefusePartitionKey(expression);
    }
  }
  const bool needs_number = kind->second == Kind::kBucket || kind->second == Kind::kTruncate;
  if (key.source.empty() || needs_number != (key.transform.parameter > 0)) RefusePartitionKey(expression);
  return key;
}

void RefuseCollation(const Field& field) {
  if (field.type.id() == LogicalTypeId::VARCHAR && !duckdb::StringType::GetCollation(field.type).empty()) {
    throw Error(
        ErrorKind::kUnsupported, "Column \"", field.name,
        "\" has a collation, which neither Delta nor Iceberg stores. Leave it out, and use COLLATE in queries.");
  }
}

void SetDefault(duckdb::ClientContext& context, Field& field, const ParsedExpression* value) {
  field.default_expression.clear();
  field.write_default = Value();
  if (!value) return;
  if (field.identity || !field.generation_expression.empty()) {
    throw Error(ErrorKind::kSchema, "Column ", field.name, " is generated, so it cannot have a default");
  }
  const std::optional<Value> constant = ConstantOf(context, *value, field);
  if (constant && constant->IsNull()) return;
  if (field.type.IsNested()) {
    throw Error(ErrorKind::kUnsupported, "Column ", field.name, " is a ", field.type.ToString(),
                ", whose default can only be NULL");
  }
  if (constant) {
    field.write_default = *constant;
    field.default_expression = SparkLiteral(*constant);
  } else {
    field.default_expression = ToSparkSql(duckdb::CastExpression(field.type, value->Copy()), {});
  }
}

std::string AddCheck(TableMetadata& metadata, std::string name, const ParsedExpression& condition) {
  name = StringUtil::Lower(name);
  for (int number = 1; name.empty(); ++number) {
    if (!metadata.checks.contains(Concat("check_", number))) name = Concat("check_", number);
  }
  if (!metadata.checks.emplace(name, ToSparkSql(condition, metadata.schema, LogicalType::BOOLEAN)).second) {
    throw Error(ErrorKind::kAlreadyExists, "The table already has a constraint ", name,
                ". Drop it, or choose another name");
  }
  return name;
}

void SetProperty(TableMetadata& metadata, const std::string& key, const std::string& value) {
  if (StringUtil::CIStartsWith(key, "delta.constraints.")) {
    throw Error(ErrorKind::kInvalidInput, "Property ", key,
                " is a constraint: use ALTER TABLE ... ADD CONSTRAINT, which checks the rows");
  }
  // Spark keeps a table's comment under this name.
  (key == "comment" ? metadata.comment : metadata.properties[key]) = value;
}

std::string OptionText(const std::string& key, const ParsedExpression* value) {
  if (value && value->GetExpressionClass() == ExpressionClass::COLUMN_REF) return Dotted(PathOf(*value));
  if (value && value->GetExpressionClass() == ExpressionClass::CONSTANT) {
    const Value constant = value->Cast<duckdb::ConstantExpression>().GetLiteral().ToValue();
    if (!constant.IsNull()) return constant.ToString();
  }
  throw Error(ErrorKind::kInvalidInput, "Property ", key, " needs a string, a number, true or false");
}

}  // namespace lakebed::sql
