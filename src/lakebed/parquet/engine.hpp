#pragma once

#include <map>
#include <string>

#include "duckdb/common/multi_file/table_function_multi_file.hpp"
#include "duckdb/function/copy_function.hpp"
#include "duckdb/main/client_context.hpp"
#include "lakebed/storage/runtime.hpp"

namespace lakebed::parquet {

// DuckDB's Parquet code is reached only through the functions that it registers.
const duckdb::TableFunctionMultiFileInfo& ReadFunction(duckdb::ClientContext& context);
const duckdb::CopyFunction& WriteFunction(duckdb::DatabaseInstance& database);

duckdb::unique_ptr<duckdb::FunctionData> Bind(duckdb::ClientContext& context, duckdb::BoundTableFunction& function,
                                              Value argument, duckdb::named_argument_map_t options);

// The keys and values in the file's footer.
std::map<std::string, std::string> FooterKeys(duckdb::ClientContext& context, const duckdb::OpenFileInfo& file);

// A context for work outside a statement. It is far cheaper than a connection, and cannot run SQL.
duckdb::shared_ptr<duckdb::ClientContext> NewContext(Runtime& runtime);

}  // namespace lakebed::parquet
