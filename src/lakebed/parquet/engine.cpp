#include "lakebed/parquet/engine.hpp"

#include "duckdb/catalog/catalog.hpp"
#include "duckdb/catalog/catalog_entry/copy_function_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"
#include "duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp"
#include "duckdb/execution/execution_context.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/parallel/thread_context.hpp"
#include "duckdb/parser/tableref/table_function_ref.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::parquet {
namespace {

template <typename Entry>
Entry& SystemEntry(duckdb::DatabaseInstance& database, const char* name) {
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  auto& schema =
      duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, duckdb::Identifier::DefaultSchema());
  auto entry = schema.GetEntry(transaction, Entry::Type, name);
  if (!entry) throw Error(ErrorKind::kUnsupported, "Lakebed needs DuckDB's parquet extension. Run LOAD parquet.");
  return entry->template Cast<Entry>();
}

// Only a bound scan shows the function for one file together with its steps for one row group, so bind an empty one.
duckdb::TableFunctionMultiFileInfo FindReadFunction(duckdb::ClientContext& context) {
  auto& entry = SystemEntry<duckdb::TableFunctionCatalogEntry>(*context.db, "parquet_scan");
  duckdb::BoundTableFunction scan(entry.functions.functions[0]);
  duckdb::named_argument_map_t options;
  options["allow_empty"] = Value::BOOLEAN(true);
  const auto bound = Bind(context, scan, Value::LIST(LogicalType::VARCHAR, {}), std::move(options));
  const auto& wrapper =
      static_cast<duckdb::TableFunctionMultiFileWrapper&>(*bound->Cast<duckdb::MultiFileBindData>().interface);
  return {wrapper.function, wrapper.settings};
}

}  // namespace

const duckdb::TableFunctionMultiFileInfo& ReadFunction(duckdb::ClientContext& context) {
  static const duckdb::TableFunctionMultiFileInfo function = FindReadFunction(context);
  return function;
}

duckdb::unique_ptr<duckdb::FunctionData> Bind(duckdb::ClientContext& context, duckdb::BoundTableFunction& function,
                                              Value argument, duckdb::named_argument_map_t options) {
  duckdb::vector<Value> arguments{std::move(argument)};
  duckdb::vector<LogicalType> types;
  duckdb::vector<duckdb::Identifier> names;
  const duckdb::TableFunctionRef no_reference;
  duckdb::TableFunctionBindInput input(arguments, options, types, names, nullptr, nullptr, function, no_reference);
  return function.bind(context, input, types, names);
}

std::map<std::string, std::string> FooterKeys(duckdb::ClientContext& context, const duckdb::OpenFileInfo& file) {
  auto& entry = SystemEntry<duckdb::TableFunctionCatalogEntry>(*context.db, "parquet_kv_metadata");
  duckdb::BoundTableFunction function(entry.functions.functions[0]);
  const auto bound = Bind(context, function, file.ToValue(), {});
  duckdb::ThreadContext thread(context);
  duckdb::ExecutionContext execution(context, thread, nullptr);
  duckdb::TableFunctionInitInput start(bound.get(), duckdb::vector<duckdb::ColumnIndex>(), {}, nullptr);
  const auto global = function.init_global(context, start);
  const auto local = function.init_local(execution, start, global.get());
  duckdb::TableFunctionInput input(bound.get(), local.get(), global.get());
  duckdb::DataChunk rows;
  rows.Initialize(context, {LogicalType::VARCHAR, LogicalType::BLOB, LogicalType::BLOB});
  function.function(context, input, rows);
  std::map<std::string, std::string> keys;
  for (duckdb::idx_t row = 0; row < rows.size(); ++row)
    keys[rows.GetValue(1, row).ToString()] = rows.GetValue(2, row).ToString();
  return keys;
}

const duckdb::CopyFunction& WriteFunction(duckdb::DatabaseInstance& database) {
  return SystemEntry<duckdb::CopyFunctionCatalogEntry>(database, "parquet").function;
}

duckdb::shared_ptr<duckdb::ClientContext> NewContext(Runtime& runtime) {
  auto context = duckdb::make_shared_ptr<duckdb::ClientContext>(runtime.database().shared_from_this());
  // Binding a function or a type looks it up in the catalog.
  context->transaction.BeginTransaction();
  return context;
}

}  // namespace lakebed::parquet
