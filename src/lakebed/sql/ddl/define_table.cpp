#include <algorithm>
#include <sstream>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/constraints/check_constraint.hpp"
#include "duckdb/parser/constraints/not_null_constraint.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/ddl/clauses.hpp"
#include "lakebed/sql/ddl/ddl.hpp"
#include "lakebed/sql/grammar/table_options.hpp"
#include "lakebed/sql/spark/spark_sql.hpp"

namespace lakebed::sql {
namespace {

using duckdb::CreateTableInfo;

Identity ReadIdentity(const Field& field, const std::string& option) {
  Identity identity;
  std::istringstream numbers(option);
  if (!(numbers >> identity.start >> identity.step >> identity.allow_explicit_insert) || identity.step == 0) {
    throw Error(ErrorKind::kInvalidInput, "Identity column ", field.name,
                " needs whole numbers to start with and to step by, and a step other than 0");
  }
  if (field.type.id() != LogicalTypeId::BIGINT) {
    throw Error(ErrorKind::kSchema, "Identity column ", field.name, " must be a BIGINT, not ", field.type.ToString());
  }
  return identity;
}

void ReadOptions(const CreateTableInfo& info, TableDefinition& definition) {
  for (const auto& [key, value] : info.options) {
    const std::string text = OptionText(key, value.get());
    if (key == kFormatOption || duckdb::StringUtil::CIEquals(key, "format")) {
      definition.placement.format = duckdb::StringUtil::Lower(text);
      if (FindFormat(text) == nullptr) {
        throw Error(ErrorKind::kUnsupported, "A table's format is delta or iceberg, not ", text);
      }
    } else if (key == kLocationOption || duckdb::StringUtil::CIEquals(key, "location")) {
      if (text.empty()) throw Error(ErrorKind::kInvalidInput, "LOCATION is empty: name a folder, or leave it out");
      definition.placement.location = text;
    } else if (key.starts_with(kIdentityOption)) {
      Field& field = RequireField(definition.metadata.schema, {key.substr(std::string_view(kIdentityOption).size())});
      field.identity = ReadIdentity(field, text);
    } else {
      SetProperty(definition.metadata, key.starts_with(kPropertyOption) ? value->GetAlias().GetIdentifierName() : key,
                  text);
    }
  }
}

void ReadGeneration(const duckdb::ColumnDefinition& column, const CreateTableInfo& info, Schema& schema) {
  Field& field = schema.fields[column.Logical().index];
  if (field.identity)
    throw Error(ErrorKind::kSchema, "Column ", field.name, " cannot be both an identity and an expression");
  field.generation_expression = ToSparkSql(column.GeneratedExpression(), schema);
  for (const auto& other : info.columns.Logical()) {
    const Field& source = schema.fields[other.Logical().index];
    if ((other.Generated() || source.identity) && SparkSqlMentions(field.generation_expression, {source.name})) {
      throw Error(ErrorKind::kSchema, "Generated column ", field.name, " cannot use ", source.name,
                  ", which is generated too");
    }
  }
}

void ReadConstraints(const CreateTableInfo& info, TableMetadata& metadata) {
  // Names that were given come first, so that no made-up one takes them.
  for (const bool named : {true, false}) {
    for (const auto& constraint : info.constraints) {
      if (constraint->type == duckdb::ConstraintType::NOT_NULL) {
        metadata.schema.fields.at(constraint->Cast<duckdb::NotNullConstraint>().index.index).required = true;
      } else if (constraint->type != duckdb::ConstraintType::CHECK) {
        throw Error(ErrorKind::kUnsupported,
                    "Neither Delta nor Iceberg enforces PRIMARY KEY, UNIQUE or FOREIGN KEY: leave it out");
      } else if (const auto& check = *constraint->Cast<duckdb::CheckConstraint>().expression;
                 check.HasAlias() == named) {
        AddCheck(metadata, check.GetAlias().GetIdentifierName(), check);
      }
    }
  }
}

void ReadPartitionKeys(const CreateTableInfo& info, TableMetadata& metadata) {
  for (const auto& expression : info.partition_keys) {
    const PartitionKey key = PartitionKey::Of(*expression);
    ColumnPath source;
    for (const std::string& part : key.source) {
      source.push_back(part);
      source.back() = RequireField(metadata.schema, source).name;
    }
    const PartitionField field = {.transform = key.transform, .name = Dotted(source)};
    if (std::ranges::count(metadata.spec.fields, field) > 0) {
      throw Error(ErrorKind::kInvalidInput, "PARTITIONED BY has ", expression->ToString(), " twice");
    }
    metadata.spec.fields.push_back(field);
  }
}

}  // namespace

TableDefinition DefineTable(duckdb::ClientContext& context, const CreateTableInfo& info) {
  if (!info.sort_keys.empty()) {
    throw Error(ErrorKind::kUnsupported,
                "SORTED BY is not supported. Write with ORDER BY, or run OPTIMIZE ... ZORDER BY");
  }
  TableDefinition definition;
  TableMetadata& metadata = definition.metadata;
  if (!info.comment.IsNull()) metadata.comment = info.comment.ToString();
  if (info.columns.ColumnExists(kAdoptedColumns)) {
    ReadOptions(info, definition);
    if (!info.partition_keys.empty() || !metadata.properties.empty() || !metadata.comment.empty()) {
      throw Error(ErrorKind::kInvalidInput,
                  "A table that is adopted keeps its partitioning, properties and comment. Leave them out, or list the "
                  "columns of a new table");
    }
    return definition;
  }

  for (const auto& column : info.columns.Logical()) {
    metadata.schema.fields.push_back(Field::Of(column.Name().GetIdentifierName(), column.Type()));
    if (!column.Comment().IsNull()) metadata.schema.fields.back().comment = column.Comment().ToString();
  }
  ReadOptions(info, definition);
  for (const auto& column : info.columns.Logical()) {
    if (column.Generated()) {
      ReadGeneration(column, info, metadata.schema);
    } else if (column.HasDefaultValue()) {
      SetDefault(context, metadata.schema.fields[column.Logical().index], &column.DefaultValue());
    }
  }
  ReadConstraints(info, metadata);
  ReadPartitionKeys(info, metadata);
  return definition;
}

}  // namespace lakebed::sql
