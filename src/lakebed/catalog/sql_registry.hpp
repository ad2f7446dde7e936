#pragma once

#include <memory>

#include "lakebed/catalog/registry.hpp"
#include "lakebed/catalog/sql_database.hpp"

namespace lakebed {

// The tables of Iceberg's JDBC catalog, which Spark and PyIceberg share. It makes them when it first writes.
std::shared_ptr<Registry> OpenSqlRegistry(Runtime& runtime, const CatalogOptions& options,
                                          std::unique_ptr<SqlDatabase> database);

}  // namespace lakebed
