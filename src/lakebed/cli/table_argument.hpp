#pragma once

#include <string>
#include <vector>

namespace lakebed::cli {

// A TABLE argument, which is a name or a path, as a quoted SQL name.
std::string TableNameSql(const std::string& argument);

// Column names as a list of quoted SQL names.
std::string ColumnListSql(const std::vector<std::string>& columns);

}  // namespace lakebed::cli
