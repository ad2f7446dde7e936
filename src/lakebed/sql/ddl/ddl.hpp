#pragma once

#include <string>
#include <vector>

#include "duckdb/main/extension/extension_loader.hpp"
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

// Runs an ALTER TABLE or COMMENT statement, other than RENAME TO. Returns the format's notice.
std::string AlterTable(duckdb::ClientContext& context, OpenTable& table, const duckdb::AlterInfo& info);

// Adds the incoming columns and struct members that the table lacks, matching names whatever their case, and widens
// types where the table's rules allow it. Returns whether anything changed.
bool EvolveSchema(TableMetadata& metadata, const std::vector<Field>& incoming);

// Sends ALTER TABLE, plain VACUUM and `CALL system...` to Lakebed where they concern its tables.
void RegisterDdl(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql
