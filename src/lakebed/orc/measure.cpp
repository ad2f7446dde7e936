#include "lakebed/orc/measure.hpp"

#include <cmath>
#include <optional>
#include <type_traits>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"

namespace lakebed {
namespace {

// A zero stands for both signs, since other engines order the two.
Value WithSignOfZero(const Value& bound, double zero) {
  const bool is_zero = bound.type().IsFloating() && bound.GetValue<double>() == 0;
  return is_zero ? Value(zero).DefaultCastAs(bound.type()) : bound;
}

template <typename Stored>
void MeasureValues(const duckdb::Vector& column, duckdb::idx_t count, ColumnStats& stats) {
  const auto* values = reinterpret_cast<const Stored*>(duckdb::FlatVector::GetData(column));
  const duckdb::ValidityMask& validity = duckdb::FlatVector::Validity(column);
  std::optional<duckdb::idx_t> lowest;
  std::optional<duckdb::idx_t> highest;
  for (duckdb::idx_t row = 0; row < count; ++row) {
    if (!validity.RowIsValid(row)) {
      ++*stats.null_count;
      continue;
    }
    if constexpr (std::is_floating_point_v<Stored>) {
      if (std::isnan(values[row])) {
        ++*stats.nan_count;
        continue;
      }
    }
    if (!lowest || values[row] < values[*lowest]) lowest = row;
    if (!highest || values[*highest] < values[row]) highest = row;
  }
  if (!lowest) return;
  const Value lower = column.GetValue(*lowest);
  const Value upper = column.GetValue(*highest);
  if (stats.lower.IsNull() || lower < stats.lower) stats.lower = WithSignOfZero(lower, -0.0);
  if (stats.upper.IsNull() || stats.upper < upper) stats.upper = WithSignOfZero(upper, 0.0);
}

void MeasureLeaf(const duckdb::Vector& column, duckdb::idx_t count, ColumnStats& stats) {
  using enum duckdb::PhysicalType;
  stats.value_count = stats.value_count.value_or(0) + static_cast<int64_t>(count);
  stats.null_count = stats.null_count.value_or(0);
  if (column.GetType().IsFloating()) stats.nan_count = stats.nan_count.value_or(0);
  switch (column.GetType().InternalType()) {
    case BOOL:
      return MeasureValues<bool>(column, count, stats);
    case INT16:
      return MeasureValues<int16_t>(column, count, stats);
    case INT32:
      return MeasureValues<int32_t>(column, count, stats);
    case INT64:
      return MeasureValues<int64_t>(column, count, stats);
    case INT128:
      return MeasureValues<duckdb::hugeint_t>(column, count, stats);
    case FLOAT:
      return MeasureValues<float>(column, count, stats);
    case DOUBLE:
      return MeasureValues<double>(column, count, stats);
    default:
      return MeasureValues<duckdb::string_t>(column, count, stats);
  }
}

}  // namespace

void MeasureColumns(const std::vector<Field>& fields, std::span<duckdb::Vector> columns, duckdb::idx_t count,
                    FileStats& stats) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type.id() == LogicalTypeId::STRUCT) {
      MeasureColumns(fields[i].children, duckdb::StructVector::GetEntries(columns[i]), count, stats);
    } else if (!fields[i].type.IsNested()) {
      MeasureLeaf(columns[i], count, stats[fields[i].id]);
    }
  }
}

}  // namespace lakebed
