#pragma once

#include <optional>
#include <string_view>

#include "lakebed/iceberg/snapshot.hpp"
#include "lakebed/table/format.hpp"

// The metadata tables, with the columns that Spark gives them.
namespace lakebed::iceberg {

// Nothing for a name that is no metadata table.
std::optional<Listing> MetadataTable(const IcebergSnapshot& snapshot, std::string_view name);

// Those that read manifests. The first gives `files`, `data_files` or `delete_files`.
Listing FilesTable(const IcebergSnapshot& snapshot, bool with_data, bool with_deletes);
Listing PartitionsTable(const IcebergSnapshot& snapshot);

}  // namespace lakebed::iceberg
