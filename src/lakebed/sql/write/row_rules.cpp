#include "lakebed/sql/write/row_rules.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "duckdb/parser/column_list.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression_binder/check_binder.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/spark/spark_sql.hpp"
#include "lakebed/sql/write/value_rules.hpp"

namespace lakebed::sql {
namespace {

// The identity value that comes after `taken` others of this statement.
int64_t IdentityValue(const Field& field, int64_t taken) {
  const Identity& identity = *field.identity;  // NOLINT(bugprone-unchecked-optional-access)
  int64_t value = 0;
  if (__builtin_mul_overflow(identity.step, identity.high_water_mark ? taken + 1 : taken, &value) ||
      __builtin_add_overflow(value, identity.high_water_mark.value_or(identity.start), &value)) {
    throw Error(ErrorKind::kConstraint, "Identity column ", field.name, " has run out of values");
  }
  return value;
}

// The column may share its buffer with the input, so it is changed in a copy.
void MakeWritable(duckdb::Vector& column, duckdb::idx_t count) {
  duckdb::Vector copy(column.GetType());
  copy.Append(column, count);
  column.Reference(copy);
}

void EmptyToNull(duckdb::Vector& column, duckdb::idx_t count) {
  const auto values = column.Values<duckdb::string_t>();
  std::vector<duckdb::idx_t> empty;
  for (duckdb::idx_t row = 0; row < count; ++row) {
    if (values[row].IsValid() && values[row].GetValue().Empty()) empty.push_back(row);
  }
  if (empty.empty()) return;
  MakeWritable(column, count);
  for (const duckdb::idx_t row : empty) duckdb::FlatVector::SetNull(column, row, true);
}

void CheckGiven(const Field& field, duckdb::Vector& given, duckdb::Vector& computed, duckdb::idx_t count) {
  duckdb::SelectionVector differing(count);
  const duckdb::idx_t found =
      duckdb::VectorOperations::DistinctFrom(given, computed, nullptr, count, &differing, nullptr);
  const auto validity = given.Validity();
  for (duckdb::idx_t index = 0; index < found; ++index) {
    const duckdb::idx_t row = differing.get_index(index);
    if (!validity.IsValid(row)) continue;
    throw Error(ErrorKind::kConstraint, "Column ", field.name, " is generated as ", field.generation_expression,
                ", which gives ", computed.GetValue(row).ToSQLString(), ", not ", given.GetValue(row).ToSQLString(),
                ". Leave the column out.");
  }
}

}  // namespace

RowRules::RowRules(duckdb::ClientContext& context, const TableMetadata& metadata)
    : context_(context), schema_(metadata.schema) {
  for (size_t column = 0; column < schema_.fields.size(); ++column) {
    const Field& field = schema_.fields[column];
    if (field.identity) counters_.emplace_back().column = column;
    if (!field.generation_expression.empty()) {
      std::vector<size_t> inputs;
      generated_.push_back({column, Bind(FromSparkSql(field.generation_expression, schema_), field.type, inputs)});
    }
    if (metadata.rules.empty_partition_value_is_null && field.type.InternalType() == duckdb::PhysicalType::VARCHAR &&
        std::ranges::count(metadata.spec.fields, field.id, &PartitionField::source_id) > 0) {
      emptied_columns_.push_back(column);
    }
  }
  schema_.Visit([&](const Field& field) {
    if (field.invariant.empty()) return;
    Require(FromSparkSql(field.invariant, schema_), Concat("The invariant (", field.invariant, ") fails"));
  });
  for (const auto& [name, text] : metadata.checks) {
    Require(FromSparkSql(text, schema_), Concat("CHECK constraint ", name, " (", text, ") fails"));
  }
}

duckdb::unique_ptr<duckdb::Expression> RowRules::Bind(duckdb::unique_ptr<duckdb::ParsedExpression> expression,
                                                      const LogicalType& type, std::vector<size_t>& columns) {
  duckdb::ColumnList list;
  for (const Field& field : schema_.fields) list.AddColumn({duckdb::Identifier(field.name), field.type});
  const auto binder = duckdb::Binder::CreateBinder(context_);
  const duckdb::Identifier table("lakebed_row");
  duckdb::vector<duckdb::Identifier> names;
  for (const Field& field : schema_.fields) names.emplace_back(field.name);
  binder->bind_context.AddGenericBinding(binder->GenerateTableIndex(), table, names, schema_.Types());
  duckdb::physical_index_set_t used;
  duckdb::CheckBinder check_binder(*binder, context_, table, list, used);
  check_binder.target_type = type;
  auto bound = check_binder.Bind(expression);
  for (const duckdb::PhysicalIndex column : used) columns.push_back(column.index);
  std::ranges::sort(columns);
  return bound;
}

void RowRules::Require(duckdb::unique_ptr<duckdb::ParsedExpression> condition, std::string failure) {
  Check& check = checks_.emplace_back();
  check.condition = Bind(std::move(condition), LogicalType::BOOLEAN, check.columns);
  check.failure = std::move(failure);
}

void RowRules::Count(Counter& counter, duckdb::Vector& values, duckdb::idx_t count) const {
  const Field& field = schema_.fields[counter.column];
  MakeWritable(values, count);
  auto& validity = duckdb::FlatVector::ValidityMutable(values);
  const duckdb::idx_t given = validity.CountValid(count);
  if (given > 0 && field.identity && !field.identity->allow_explicit_insert) {
    throw Error(ErrorKind::kConstraint, "Column ", field.name,
                " is GENERATED ALWAYS AS IDENTITY and takes no values. Leave it out of the column list.");
  }
  int64_t taken = counter.used.fetch_add(static_cast<int64_t>(count - given));
  auto* data = duckdb::FlatVector::GetDataMutable<int64_t>(values);
  for (duckdb::idx_t row = 0; row < count; ++row) {
    if (!validity.RowIsValid(row)) data[row] = IdentityValue(field, taken++);
  }
  validity.SetAllValid(count);
}

void RowRules::Finish(Transaction& transaction) const {
  for (const Counter& counter : counters_) {
    const Field& field = schema_.fields[counter.column];
    if (counter.used > 0) transaction.AdvanceIdentity(field.id, IdentityValue(field, counter.used - 1));
  }
}

RowRules::Enforcer::Enforcer(RowRules& rules) : rules_(rules), generated_(rules.context_), checks_(rules.context_) {
  for (const Generated& generated : rules.generated_) generated_.AddExpression(*generated.value);
  for (const Check& check : rules.checks_) checks_.AddExpression(*check.condition);
}

void RowRules::Enforcer::Apply(duckdb::DataChunk& rows, RowOrigin origin) {
  const duckdb::idx_t count = rows.size();
  const std::vector<Field>& fields = rules_.schema_.fields;
  if (origin == RowOrigin::kNew) {
    for (Counter& counter : rules_.counters_) rules_.Count(counter, rows.data[counter.column], count);
  }
  generated_.SetChunk(rows);
  for (size_t index = 0; index < rules_.generated_.size(); ++index) {
    const size_t column = rules_.generated_[index].column;
    duckdb::Vector computed(fields[column].type);
    generated_.ExecuteExpression(index, computed);
    CheckGiven(fields[column], rows.data[column], computed, count);
    rows.data[column].Reference(computed);
  }
  for (const size_t column : rules_.emptied_columns_) EmptyToNull(rows.data[column], count);
  for (size_t column = 0; column < fields.size(); ++column) CheckValues(fields[column], rows.data[column], count);

  checks_.SetChunk(rows);
  for (size_t index = 0; index < rules_.checks_.size(); ++index) {
    duckdb::Vector result(LogicalType::BOOLEAN);
    checks_.ExecuteExpression(index, result);
    const auto holds = result.Values<bool>();
    for (duckdb::idx_t row = 0; row < count; ++row) {
      // As in Spark, and unlike standard SQL, NULL does not pass.
      if (holds[row].IsValid() && holds[row].GetValue()) continue;
      const Check& check = rules_.checks_[index];
      throw Error(ErrorKind::kConstraint, check.failure, " for a row with ",
                  DescribeRow(rules_.schema_, check.columns, rows, row));
    }
  }
}

std::string DescribeRow(const Schema& schema, const std::vector<size_t>& columns, const duckdb::DataChunk& rows,
                        duckdb::idx_t row) {
  std::string text;
  for (const size_t column : columns) {
    const Value value = rows.GetValue(column, row);
    const bool quoted = !value.IsNull() && value.type().id() == LogicalTypeId::VARCHAR;
    text += Concat(text.empty() ? "" : ", ", schema.fields[column].name, " = ",
                   quoted ? value.ToSQLString() : value.ToString());
  }
  return text.empty() ? "any values" : text;
}

}  // namespace lakebed::sql
