#pragma once

#include <cstdint>
#include <orc/Vector.hh>

#include "duckdb/common/column_index.hpp"
#include "duckdb/common/types/vector.hpp"

namespace lakebed {

// For one batch of one column. More than this stems from a damaged length.
inline constexpr uint64_t kLargestOrcBuffer = uint64_t{4} << 30;

// Copies the first `count` values into `result`, a new flat vector of the type that `StoredColumnOf` gave. If `wanted`
// names parts of a struct, the others are NULL.
void DecodeOrcColumn(const orc::ColumnVectorBatch& source, const duckdb::ColumnIndex& wanted, duckdb::idx_t count,
                     duckdb::Vector& result);

}  // namespace lakebed
