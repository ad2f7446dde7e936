#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"

namespace lakebed::sql {

// One row for each of the table's commits, newest first. It reads no more of the history than is asked for.
NextRows StreamCommits(OpenTable& table, std::optional<int64_t> limit,
                       std::function<std::vector<Value>(const CommitRecord&)> row_of);

}  // namespace lakebed::sql
