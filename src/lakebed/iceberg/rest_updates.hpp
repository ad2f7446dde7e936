#pragma once

#include <string>

#include "lakebed/iceberg/metadata_file.hpp"

// A commit as a REST catalog takes it: two JSON arrays. `base` is null for a new table.
namespace lakebed::iceberg {

std::string RestRequirements(const MetadataFile* base, const MetadataFile& next, const std::string& branch);
std::string RestUpdates(const MetadataFile* base, const MetadataFile& next);

}  // namespace lakebed::iceberg
