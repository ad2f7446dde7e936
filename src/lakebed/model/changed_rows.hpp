#pragma once

#include <cstdint>
#include <optional>

#include "lakebed/model/change.hpp"

namespace lakebed {

// The rows that the operation inserted, updated or deleted, where its metrics tell.
std::optional<int64_t> ChangedRows(const Operation& operation);

}  // namespace lakebed
