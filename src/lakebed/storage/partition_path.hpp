#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakebed {

// One level of a Hive-style layout: `name=value`, escaped so that every store and engine takes it as one plain name.
// Readers get partition values from metadata, so a long one is cut to keep the name within a file system's limit.
std::string PartitionDirectory(std::string_view name, const std::optional<std::string>& value);

}  // namespace lakebed
