#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lakebed/model/schema.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"

namespace lakebed::sql {

// The rows of a query with a small result.
std::vector<std::vector<Value>> FetchRows(InnerQuery& query, const std::string& sql);
// `rows` is a FROM clause.
int64_t CountRows(InnerQuery& query, const std::string& rows);

}  // namespace lakebed::sql
