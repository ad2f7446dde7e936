#pragma once

#include <optional>
#include <string_view>

#include "lakebed/delta/snapshot.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed::delta {

// `snapshots`, `history`, `files` or `partitions`, with the names that Iceberg gives the same columns.
std::optional<Listing> ListMetadata(const DeltaSnapshot& snapshot, std::string_view table);

}  // namespace lakebed::delta
