#include "lakebed/sql/write/partitioner.hpp"

#include <cmath>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "duckdb/common/vector_operations/unary_executor.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::sql {
namespace {

template <typename Number>
void ReadSigns(const duckdb::Vector& numbers, duckdb::idx_t count, duckdb::Vector& signs) {
  duckdb::UnaryExecutor::Execute<Number, bool>(numbers, signs, count,
                                               [](Number number) { return number == 0 && std::signbit(number); });
}

}  // namespace

Partitioner::Partitioner(const Schema& schema, const std::vector<PartitionField>& fields) {
  duckdb::vector<LogicalType> types;
  for (const PartitionField& field : fields) {
    Source& source = sources_.emplace_back(Source{{}, field.transform});
    const std::vector<const Field*> path = schema.PathTo(field.source_id);
    if (path.empty()) {
      // A field that was dropped from the partitioning may have outlived its column.
      if (field.transform.kind != Transform::Kind::kVoid) {
        throw Error(ErrorKind::kCorrupt, "The table has no column for its partition field ", field.name);
      }
    }
    const std::vector<Field>* siblings = &schema.fields;
    for (const Field* step : path) {
      source.path.push_back(static_cast<size_t>(step - siblings->data()));
      siblings = &step->children;
    }
    types.push_back(path.empty() ? LogicalType::INTEGER : field.transform.ResultType(path.back()->type));
  }
  for (size_t index = 0; index < fields.size(); ++index) {
    if (types[index].IsFloating()) types.push_back(LogicalType::BOOLEAN);
  }
  modifiers_.assign(types.size(), {duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST});
  values_.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  keys_.Initialize(duckdb::Allocator::DefaultAllocator(), {LogicalType::BLOB});
}

void Partitioner::Compute(duckdb::DataChunk& rows) {
  values_.Reset();
  keys_.Reset();
  for (size_t index = 0; index < sources_.size(); ++index) {
    const Source& source = sources_[index];
    duckdb::Vector& result = values_.data[index];
    if (source.transform.kind == Transform::Kind::kVoid) {
      result.Reference(Value(result.GetType()), duckdb::count_t(rows.size()));
      continue;
    }
    duckdb::Vector* column = &rows.data[source.path.front()];
    for (size_t level = 1; level < source.path.size(); ++level) {
      column->Flatten();
      column = &duckdb::StructVector::GetEntries(*column)[source.path[level]];
    }
    source.transform.Apply(*column, rows.size(), result);
  }
  for (size_t index = 0, sign = sources_.size(); sign < values_.ColumnCount(); ++index) {
    const duckdb::Vector& column = values_.data[index];
    if (column.GetType() == LogicalType::FLOAT) ReadSigns<float>(column, rows.size(), values_.data[sign++]);
    if (column.GetType() == LogicalType::DOUBLE) ReadSigns<double>(column, rows.size(), values_.data[sign++]);
  }
  values_.SetChildCardinality(rows.size());
  duckdb::CreateSortKeyHelpers::CreateSortKey(values_, modifiers_, keys_.data[0]);
  keys_.SetChildCardinality(rows.size());
  keys_.Flatten();
}

std::string_view Partitioner::KeyOf(duckdb::idx_t row) const {
  const duckdb::string_t& key = duckdb::FlatVector::GetDataUnsafe<duckdb::string_t>(keys_.data[0])[row];
  return ViewOf(key);
}

std::vector<Value> Partitioner::ValuesOf(duckdb::idx_t row) const {
  std::vector<Value> values;
  values.reserve(sources_.size());
  for (size_t index = 0; index < sources_.size(); ++index) values.push_back(values_.data[index].GetValue(row));
  return values;
}

}  // namespace lakebed::sql
