#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// CONVERT TO DELTA, and the functions on which the Python package and `lakebed import` stand. `table` is a name or a
// path, and a `query` is the text of a SELECT.
//
//   CALL lakebed_write(table, query, mode := ..., ...)   Creates, appends or overwrites; see write_request.hpp.
//   lakebed_exact_rows(table, query, merge_schema)       The query's rows, checked as `lakebed_write` checks them.
//   lakebed_exact(value, NULL::type, column, local)      The value, unless a cast to the type would change it.
//   lakebed_read(table, version, timestamp, format)      The table's rows, whatever its format.
//   lakebed_locate(table)                                Its name in SQL, format, folder and version.
//   lakebed_commits_since(table, version)                The later commits, oldest first.
//
// For reading and writing from several processes, which pass each other descriptions that only Lakebed reads:
//
//   lakebed_plan_read(table, version, timestamp, filter) One row for each file that may hold a matching row.
//   lakebed_read_files(layout, files)                    The live rows of some of those files.
//   lakebed_hand_over(table)                             Gives up the files that the open transaction has written.
//   lakebed_take_over(table, descriptions)               Adds such files to the open transaction.
//
// Must precede `RegisterWrites`, whose hooks look at the plan of `lakebed_write`.
void RegisterIngest(duckdb::ExtensionLoader& loader);

// Each of these is in the file of its name.
void RegisterConvert(duckdb::ExtensionLoader& loader);
void RegisterExactValues(duckdb::ExtensionLoader& loader);
void RegisterLookups(duckdb::ExtensionLoader& loader);
void RegisterSharedWork(duckdb::ExtensionLoader& loader);
void RegisterWriteCall(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql
