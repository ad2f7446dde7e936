#pragma once

#include <optional>
#include <string>
#include <vector>

#include "duckdb/main/client_context_state.hpp"
#include "duckdb/parser/parsed_expression.hpp"
#include "duckdb/planner/binder.hpp"
#include "lakebed/model/change.hpp"

namespace lakebed::sql {

// The rows that a statement removes without scanning for them.
struct Overwrite {
  enum class Scope : uint8_t { kNothing, kTable, kPredicate, kNamedPartitions, kWrittenPartitions };

  Scope scope = Scope::kNothing;
  std::shared_ptr<const duckdb::ParsedExpression> predicate;
  // The columns of a PARTITION clause, with the value of each that has one.
  std::vector<std::pair<std::string, std::optional<Value>>> partition;
};

// What the parsed form of a write says that its bound plan no longer does.
struct WriteStatement {
  // Without a name for a write that is nested in another statement.
  Operation operation;
  Overwrite overwrite;
  // The names that a MERGE's join condition mentions.
  std::vector<std::string> key_names;
  // The schema to give the table before the rows are written.
  std::optional<TableMetadata> evolved;
  std::optional<AppBatch> batch;
};

// The connection's statement that is being planned.
WriteStatement& CurrentWrite(duckdb::ClientContext& context);

// Fills `CurrentWrite` and the session's bind mode, and rewrites Lakebed's additions into what DuckDB can bind.
void PrepareWrite(duckdb::Binder& binder, duckdb::SQLStatement& statement);

}  // namespace lakebed::sql
