#pragma once

#include <string>

#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed::sql {

// A read-only table of the listing's rows.
duckdb::unique_ptr<duckdb::CatalogEntry> NewListingTable(duckdb::SchemaCatalogEntry& schema, const std::string& name,
                                                         Listing listing);

}  // namespace lakebed::sql
