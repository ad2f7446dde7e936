#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "duckdb/common/multi_file/multi_file_data.hpp"
#include "lakebed/model/row_set.hpp"

namespace lakebed::parquet {

// Selects the rows of one file that are not deleted. Safe to share between threads.
class LiveRows : public duckdb::DeleteFilter {
 public:
  LiveRows(RowSet deleted, uint64_t row_count);

  bool AnyIn(uint64_t first, uint64_t count) const;
  duckdb::idx_t Filter(duckdb::row_t first, duckdb::idx_t count, duckdb::SelectionVector& selection) override;

 private:
  std::span<const uint64_t> ListedIn(uint64_t first, uint64_t count) const;

  // The live rows or the deleted ones, whichever are fewer, in order.
  std::vector<uint64_t> listed_;
  bool lists_live_;
};

}  // namespace lakebed::parquet
