#pragma once

#include <vector>

#include "duckdb/main/client_context.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"
#include "lakebed/catalog/catalog.hpp"

namespace lakebed::sql {

// What a CREATE TABLE statement asks for.
struct TableDefinition {
  // Ready for `Transaction::SetMetadata` or `Replace`. It has no columns when the statement adopts a table.
  TableMetadata metadata;
  Placement placement;
};

// Reads a bound statement. Refuses what neither format can store, such as a primary key.
TableDefinition DefineTable(duckdb::ClientContext& context, const duckdb::CreateTableInfo& info);

// Adds the incoming columns and struct members that the table lacks, matching names whatever their case, and widens
// types where the table's rules allow it. Returns whether anything changed.
bool EvolveSchema(TableMetadata& metadata, const std::vector<Field>& incoming);

}  // namespace lakebed::sql
