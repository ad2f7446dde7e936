#include "lakebed/sql/ddl/ddl.hpp"
#include "lakebed/sql/ddl/metadata_editor.hpp"
#include "lakebed/sql/spark/terms.hpp"

namespace lakebed::sql {
namespace {

// The narrowest signed integer that holds every value of the type, or else the type itself.
LogicalType SignedType(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::UTINYINT:
      return LogicalType::SMALLINT;
    case LogicalTypeId::USMALLINT:
      return LogicalType::INTEGER;
    case LogicalTypeId::UINTEGER:
      return LogicalType::BIGINT;
    default:
      return type;
  }
}

// Only what both formats can do without rewriting a file.
bool IsWider(const LogicalType& type, const LogicalType& than) {
  if (IsSparkInteger(type) && IsSparkInteger(than)) {
    return duckdb::GetTypeIdSize(type.InternalType()) > duckdb::GetTypeIdSize(than.InternalType());
  }
  if (type.id() == LogicalTypeId::DECIMAL && than.id() == LogicalTypeId::DECIMAL) {
    using duckdb::DecimalType;
    return DecimalType::GetScale(type) == DecimalType::GetScale(than) &&
           DecimalType::GetWidth(type) > DecimalType::GetWidth(than);
  }
  return type.id() == LogicalTypeId::DOUBLE && than.id() == LogicalTypeId::FLOAT;
}

bool Widen(const TableMetadata& metadata, Field& field, const LogicalType& type, const ColumnPath& path) {
  const bool is_fixed = !field.generation_expression.empty() || field.identity;
  if (!metadata.rules.widens_types || is_fixed || !IsWider(type, field.type) || UserOfColumn(metadata, path))
    return false;
  field.type = type;
  for (Value* constant : {&field.initial_default, &field.write_default}) {
    if (!constant->IsNull()) *constant = constant->DefaultCastAs(type);
  }
  return true;
}

bool MergeFields(const TableMetadata& metadata, std::vector<Field>& fields, const std::vector<Field>& incoming,
                 ColumnPath& path) {
  bool changed = false;
  for (const Field& arriving : incoming) {
    Field* field = FindField(fields, arriving.name);
    if (!field) {
      // The rows that are there have no value for it, so it cannot be required.
      fields.push_back(Field::Of(arriving.name, arriving.type));
      changed = true;
      continue;
    }
    path.push_back(field->name);
    const LogicalTypeId kind = arriving.type.id() == LogicalTypeId::ARRAY ? LogicalTypeId::LIST : arriving.type.id();
    if (field->children.empty()) {
      changed |= Widen(metadata, *field, SignedType(arriving.type), path);
    } else if (kind == field->type.id()) {
      changed |= MergeFields(metadata, field->children, arriving.children, path);
      field->RefreshType();
    }
    path.pop_back();
  }
  return changed;
}

}  // namespace

bool EvolveSchema(TableMetadata& metadata, const std::vector<Field>& incoming) {
  ColumnPath path;
  return MergeFields(metadata, metadata.schema.fields, incoming, path);
}

}  // namespace lakebed::sql
