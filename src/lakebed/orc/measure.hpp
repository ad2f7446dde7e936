#pragma once

#include <span>
#include <vector>

#include "duckdb/common/types/vector.hpp"
#include "lakebed/model/data_file.hpp"

namespace lakebed {

// Adds the rows of the flat vectors to the statistics of the primitive fields outside lists and maps. ORC's own
// statistics count no NaNs, and have no bounds for bytes.
void MeasureColumns(const std::vector<Field>& fields, std::span<duckdb::Vector> columns, duckdb::idx_t count,
                    FileStats& stats);

}  // namespace lakebed
