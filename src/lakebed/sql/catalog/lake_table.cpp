#include "lakebed/sql/catalog/lake_table.hpp"

#include <utility>

#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"
#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/expression/function_expression.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"
#include "duckdb/planner/operator/logical_update.hpp"
#include "duckdb/storage/table_storage_info.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/spark/spark_sql.hpp"

namespace lakebed::sql {
namespace {

// A default that Lakebed cannot translate stops only the writes that need it.
duckdb::unique_ptr<duckdb::ParsedExpression> DefaultOrFailure(const Field& field) {
  try {
    return DefaultOf(field);
  } catch (const Error& error) {
    duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
    arguments.push_back(duckdb::ConstantExpression::String(error.message()));
    return duckdb::make_uniq<duckdb::FunctionExpression>(duckdb::Identifier("error"), std::move(arguments));
  }
}

duckdb::ColumnDefinition ColumnOf(const Field& field) {
  duckdb::ColumnDefinition column(duckdb::Identifier(field.name), field.type);
  if (auto value = DefaultOrFailure(field)) column.SetDefaultValue(std::move(value));
  if (!field.comment.empty()) column.SetComment(Value(field.comment));
  return column;
}

}  // namespace

duckdb::unique_ptr<LakeTable> LakeTable::Describe(duckdb::SchemaCatalogEntry& schema, const std::string& name,
                                                  TableMetadata metadata) {
  duckdb::CreateTableInfo info(schema, duckdb::Identifier(name));
  if (!metadata.comment.empty()) info.comment = Value(metadata.comment);
  duckdb::ColumnList columns;
  for (const Field& field : metadata.schema.fields) {
    if (field.required) {
      const duckdb::LogicalIndex position(columns.LogicalColumnCount());
      info.constraints.push_back(duckdb::make_uniq<duckdb::NotNullConstraint>(position));
    }
    columns.AddColumn(ColumnOf(field));
  }

  auto entry = duckdb::make_uniq<LakeTable>(schema.ParentCatalog(), schema, info);
  entry->metadata_ = std::move(metadata);
  entry->columns_ = std::move(columns);
  return entry;
}

duckdb::unique_ptr<LakeTable> LakeTable::New(duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& schema,
                                             const std::shared_ptr<OpenTable>& table, const SnapshotPtr& past,
                                             const std::string& shown_name) {
  BindMode& mode = Session::Get(context).bind_mode();
  Transaction& transaction = table->transaction();
  std::optional<TableMetadata> evolved;
  if (mode.evolving == &transaction) {
    // DuckDB binds the target first. A source that reads the same table sees it as it is, so that `*` gains no columns,
    // and such a scan cannot be run again on a newer snapshot.
    evolved = std::exchange(mode.evolved, std::nullopt);
    if (!evolved && !past) mode.rerunnable = false;
  }
  auto entry = Describe(schema, shown_name.empty() ? table->name().table : shown_name,
                        past      ? past->metadata()
                        : evolved ? *evolved
                                  : transaction.view()->metadata());
  entry->table_ = table;
  entry->is_past_ = past != nullptr;
  entry->source_ = past ? std::make_shared<ScanSource>(table->table().runtime, table->table().name, past)
                        : std::make_shared<ScanSource>(std::shared_ptr<Transaction>(table, &transaction),
                                                       mode.rerunnable || evolved.has_value(), evolved);
  return entry;
}

void LakeTable::CheckCurrent() const {
  if (is_past_) {
    throw Error(ErrorKind::kInvalidInput, "An old version or a tag of ", table_->table().name,
                " cannot be changed. RESTORE brings one back.");
  }
}

duckdb::unique_ptr<duckdb::BaseStatistics> LakeTable::GetStatistics(duckdb::ClientContext& /*context*/,
                                                                    duckdb::column_t /*column*/) {
  return nullptr;
}

duckdb::TableFunction LakeTable::GetScanFunction(duckdb::ClientContext& context,
                                                 duckdb::unique_ptr<duckdb::FunctionData>& bind_data) {
  return BindScan(context, source_, this, bind_data);
}

duckdb::TableStorageInfo LakeTable::GetStorageInfo(duckdb::ClientContext& /*context*/) { return {}; }

void LakeTable::BindUpdateConstraints(duckdb::Binder& /*binder*/, duckdb::LogicalGet& get,
                                      duckdb::LogicalProjection& projection, duckdb::LogicalUpdate& update,
                                      duckdb::ClientContext& /*context*/) {
  const std::vector<Field>& fields = metadata_.schema.fields;
  for (const duckdb::PhysicalIndex column : update.columns) {
    if (fields[column.index].identity) {
      throw Error(ErrorKind::kConstraint, "Identity column ", fields[column.index].name, " cannot be updated");
    }
  }
  // An update writes the whole row anew. Generated columns are left out, so that they are computed again.
  duckdb::physical_index_set_t carried;
  for (size_t index = 0; index < fields.size(); ++index) {
    if (fields[index].generation_expression.empty()) carried.insert(duckdb::PhysicalIndex(index));
  }
  for (const duckdb::PhysicalIndex column : update.columns) carried.insert(column);
  duckdb::LogicalUpdate::BindExtraColumns(*this, get, projection, update, carried);
  update.update_is_del_and_insert = true;
}

}  // namespace lakebed::sql
