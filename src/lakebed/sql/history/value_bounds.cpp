#include "lakebed/sql/history/value_bounds.hpp"

#include <utility>
#include <vector>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/write/fetch_rows.hpp"

namespace lakebed::sql {
namespace {

// More would cost more to test than they are likely to save.
constexpr size_t kMostBoundedColumns = 16;

bool IsWorthBounding(const LogicalType& type) {
  const LogicalTypeId id = type.id();
  return type.IsIntegral() || id == LogicalTypeId::DECIMAL || id == LogicalTypeId::DATE ||
         id == LogicalTypeId::TIMESTAMP || id == LogicalTypeId::TIMESTAMP_TZ || id == LogicalTypeId::VARCHAR;
}

}  // namespace

ValueBounds ValueBounds::Of(InnerQuery& query, const std::string& rows, const RowShape& shape,
                            const ColumnSet& columns) {
  ColumnSet bounded;
  for (const size_t column : columns) {
    if (bounded.size() < kMostBoundedColumns && IsWorthBounding(shape.fields()[column].type)) bounded.push_back(column);
  }
  ValueBounds bounds;
  if (bounded.empty()) return bounds;
  const auto summary = [](size_t i) { return Concat("min(c", i, "), max(c", i, "), count(c", i, ") = count(*)"); };
  const auto found = FetchRows(query, Concat("SELECT ", JoinColumns(bounded, ", ", summary), " FROM ", rows)).at(0);

  std::vector<Predicate> predicates;
  for (size_t i = 0; i < bounded.size(); ++i) {
    const Value& lowest = found[3 * i];
    const Value& highest = found[3 * i + 1];
    if (!found[3 * i + 2].GetValue<bool>()) continue;
    const Field& field = shape.fields()[bounded[i]];
    const auto literal = [&](const Value& value) {
      return Concat(duckdb::SQLString(value.ToString()), "::", field.type.ToString());
    };
    const std::string range = Concat(" AND r.c", bounded[i], " BETWEEN ", literal(lowest), " AND ", literal(highest));
    if (range.find('\0') != std::string::npos) continue;
    bounds.condition += range;
    predicates.push_back(Predicate::On(field.id, Predicate::Op::kGreaterOrEqual, {lowest}));
    predicates.push_back(Predicate::On(field.id, Predicate::Op::kLessOrEqual, {highest}));
  }
  bounds.predicate = Predicate::And(std::move(predicates));
  return bounds;
}

}  // namespace lakebed::sql
