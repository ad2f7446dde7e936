#pragma once

#include <cstdint>
#include <vector>

#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::sql {

struct Restored {
  CommitResult commit;
  // The columns of RESTORE's result.
  std::vector<int64_t> figures;
};

// `time` is NULL unless the user chose the target by it.
Restored RestoreTo(duckdb::ClientContext& context, OpenTable& table, const SnapshotPtr& target, const Value& time);

}  // namespace lakebed::sql
