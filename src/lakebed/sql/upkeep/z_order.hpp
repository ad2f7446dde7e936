#pragma once

#include <string>
#include <vector>

#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed::sql {

// SQL for a column, or a member of one as `a.b`. Throws if the table cannot be ordered by it.
std::string ZColumnSql(const Table& table, const TableMetadata& metadata, const std::string& name);

// An expression for `query` that sorts rows so that those near each other are near in every one of the columns. It
// interleaves the bits of each value's rank in a sample of `rows`, which works for any type and any skew.
std::string ZOrderSql(InnerQuery& query, const Table& table, const ViewPtr& rows,
                      const std::vector<std::string>& columns);

}  // namespace lakebed::sql
