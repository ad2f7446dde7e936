#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/history/row_shape.hpp"
#include "lakebed/table/row_difference.hpp"

namespace lakebed::sql {

// A query of the shape's columns over `scan`, which reads `schema`. `more` starts the select list.
std::string ShapedSql(const std::string& scan, const Schema& schema, const RowShape& shape,
                      const std::string& more = "");

// Finds in `head` one stored row for each of `rows`, a query of the shape's columns, whose equal rows count. Reads the
// files in the order of their `rank`, from 0 to `ranks` - 1, and only until it has them all. Leaves those that it did
// not find in the temporary table `missing_rows`, with their number in `copies`.
std::vector<FileRows> SearchRows(InnerQuery& query, const Table& table, const SnapshotPtr& head, const RowShape& shape,
                                 const std::string& rows, int ranks, const std::function<int(const DataFile&)>& rank);

}  // namespace lakebed::sql
