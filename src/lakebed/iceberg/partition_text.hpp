#pragma once

#include <string>
#include <vector>

#include "lakebed/model/partition.hpp"

namespace lakebed::iceberg {

// A partition value as people read it, such as `2026-06` for a month.
std::string PartitionText(const Transform& transform, const Value& value);

// Where a partition's files go, below the table's data folder.
std::string PartitionFolder(std::string data_folder, const PartitionSpec& spec, const std::vector<Value>& partition);

}  // namespace lakebed::iceberg
