#pragma once

#include <functional>
#include <optional>
#include <span>

#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"

namespace lakebed::sql {

using Commits = std::span<const CommitRecord>;

// Has `fill` turn the table's commits into rows, newest first. It reads no more of the history than is asked for.
NextRows StreamCommits(OpenTable& table, std::optional<int64_t> limit,
                       std::function<void(Commits, duckdb::DataChunk&)> fill);

}  // namespace lakebed::sql
