#pragma once

#include <string>
#include <vector>

#include "duckdb/parser/parsed_data/alter_info.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::sql {

// What a CREATE TABLE statement asks for.
struct TableDefinition {
  // Ready for `Transaction::SetMetadata` or `Replace`. It has no columns when the statement adopts a table.
  TableMetadata metadata;
  Placement placement;
};

// Reads a bound statement. Refuses what neither format can store, such as a primary key.
TableDefinition DefineTable(duckdb::ClientContext& context, const duckdb::CreateTableInfo& info);

// Runs one of DuckDB's own ALTER TABLE and COMMENT forms.
void AlterTable(duckdb::ClientContext& context, OpenTable& table, const duckdb::AlterInfo& info);

// Adds the incoming columns and struct members that the table lacks, matching names whatever their case, and widens
// types where the table's rules allow it. Returns whether anything changed.
bool EvolveSchema(TableMetadata& metadata, const std::vector<Field>& incoming);

}  // namespace lakebed::sql
