#pragma once

#include <string>

#include "lakebed/model/predicate.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/history/row_shape.hpp"

namespace lakebed::sql {

// The range in which some rows lie, so that a search for their like can skip files and row groups. DuckDB derives no
// such filter from a join in which NULL equals NULL.
struct ValueBounds {
  Predicate predicate;
  // The same as a SQL condition on rows called `r`.
  std::string condition = "true";

  // `rows` is a FROM clause that gives at least one row of the shape.
  static ValueBounds Of(InnerQuery& query, const std::string& rows, const RowShape& shape, const ColumnSet& columns);
};

}  // namespace lakebed::sql
