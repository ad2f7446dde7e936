#pragma once

#include "duckdb/planner/expression.hpp"
#include "lakebed/model/predicate.hpp"

namespace lakebed::sql {

// What metadata can test of a condition whose references are positions in `schema`.
Predicate ToPredicate(const duckdb::Expression& condition, const Schema& schema);

}  // namespace lakebed::sql
