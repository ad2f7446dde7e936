#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lakebed/model/metadata.hpp"

namespace lakebed::sql {

// As PARTITIONED BY spells them. `spell` writes one part of a column's name.
std::vector<std::string> PartitionKeys(const TableMetadata& metadata,
                                       const std::function<std::string(const std::string&)>& spell = std::identity());

// The statement that makes an empty table like this one. `name` is SQL.
std::string CreateTableSql(const std::string& name, std::string_view format, const TableMetadata& metadata);

}  // namespace lakebed::sql
