#pragma once

#include "duckdb/common/types/vector.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// Throws kConstraint for a value, at any depth, that the field cannot hold: NULL where it is required, text or bytes
// of the wrong length, or an infinite date or time.
void CheckValues(const Field& field, duckdb::Vector& values, duckdb::idx_t count);

}  // namespace lakebed::sql
