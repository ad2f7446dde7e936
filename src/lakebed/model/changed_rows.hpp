#pragma once

#include <cstdint>
#include <optional>

#include "lakebed/model/change.hpp"

namespace lakebed {

// The rows that the operation inserted, updated or deleted, where its metrics tell.
std::optional<int64_t> ChangedRows(const Operation& operation);

struct RowEffect {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

// Nothing unless the commit's metrics tell all that it did to the rows.
std::optional<RowEffect> ReportedEffect(const CommitRecord& commit);

}  // namespace lakebed
