#pragma once

#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "duckdb/parser/parsed_expression.hpp"
#include "lakebed/model/metadata.hpp"

// The clauses that CREATE TABLE and ALTER TABLE share.
namespace lakebed::sql {

// A column, or a part of one: a struct's member, a list's `element`, or a map's `key` or `value`.
using ColumnPath = std::vector<std::string>;

std::string Dotted(const ColumnPath& path);
// Ignoring case. Null when there is none.
Field* FindField(std::vector<Field>& siblings, const std::string& name);
Field* FindField(Schema& schema, const ColumnPath& path);
// Throws kSchema when there is none.
Field& RequireField(Schema& schema, const ColumnPath& path);

// An entry of PARTITIONED BY, such as `day` or `bucket(16, id)`.
struct PartitionKey {
  static PartitionKey Of(const duckdb::ParsedExpression& expression);

  ColumnPath source;
  Transform transform;
};

// Throws for a column that is declared with a collation, which no format stores.
void RefuseCollation(const Field& field);

// Null removes the default.
void SetDefault(duckdb::ClientContext& context, Field& field, const duckdb::ParsedExpression* value);

// Makes up a name if none is given. Returns the name.
std::string AddCheck(TableMetadata& metadata, std::string name, const duckdb::ParsedExpression& condition);

void SetProperty(TableMetadata& metadata, const std::string& key, const std::string& value);
// The value of an entry of DuckDB's WITH (...) or SET (...).
std::string OptionText(const std::string& key, const duckdb::ParsedExpression* value);

}  // namespace lakebed::sql
