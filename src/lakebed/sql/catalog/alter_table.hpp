#pragma once

#include <string>

#include "duckdb/parser/parsed_data/alter_info.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::sql {

// Runs an ALTER TABLE or COMMENT statement, other than RENAME TO. Returns the format's notice.
std::string AlterTable(duckdb::ClientContext& context, OpenTable& table, const duckdb::AlterInfo& info);

}  // namespace lakebed::sql
