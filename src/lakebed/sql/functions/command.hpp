#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb/planner/bound_statement.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::sql {

// Given by position or by name. The value is cast to `type`, unless that is ANY.
struct Parameter {
  std::string name;
  LogicalType type = LogicalType::ANY;
  bool required = false;
};

// The first parameter of a statement's function: the parts of the table's name, for `OpenTable::Resolve`.
Parameter TableParameter();

// The arguments of one call, by parameter name. A NULL counts as left out.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, Value> values) : values_(std::move(values)) {}

  bool Has(const std::string& name) const { return values_.contains(name); }
  // When the argument was left out these give NULL, nothing, false and empty.
  Value Get(const std::string& name) const;
  std::optional<int64_t> Integer(const std::string& name) const;
  bool Flag(const std::string& name) const;
  std::string Text(const std::string& name) const;
  std::vector<std::string> Texts(const std::string& name) const;
  // The argument of `TableParameter`.
  std::vector<std::string> TableParts() const { return Texts("table"); }

 private:
  std::map<std::string, Value> values_;
};

struct ResultColumn {
  std::string name;
  LogicalType type;
};
using ResultColumns = std::vector<ResultColumn>;
// A value is cast to its column's type.
using ResultRows = std::vector<std::vector<Value>>;
// Fills an empty chunk with the next rows of a result, and leaves it empty at the end.
using NextRows = std::function<void(duckdb::DataChunk&)>;

// A table function that does its work once for each execution, so that EXPLAIN and PREPARE change nothing.
struct Command {
  std::string name;
  std::vector<Parameter> parameters;
  // With none, the statement shows no result.
  ResultColumns columns;
  std::function<ResultRows(duckdb::ClientContext&, const Arguments&)> run;
  // In place of `columns`, where they depend on the arguments. Called while binding, so it must change nothing.
  std::function<ResultColumns(duckdb::ClientContext&, const Arguments&)> columns_for = nullptr;
  // In place of `run`, for a long result.
  std::function<NextRows(duckdb::ClientContext&, const Arguments&)> stream = nullptr;
  // In place of all of these, for a function that stands for a query. Called at each binding.
  std::function<duckdb::unique_ptr<duckdb::TableRef>(duckdb::ClientContext&, const Arguments&)> query = nullptr;
};

void RegisterCommand(duckdb::ExtensionLoader& loader, Command command);
// The plan that runs a command without parameters, for one whose input SQL values cannot carry.
duckdb::BoundStatement PlanCommand(duckdb::Binder& binder, Command command);

// Casts each value to its column's type.
void AppendRow(duckdb::DataChunk& rows, const std::vector<Value>& values);

}  // namespace lakebed::sql
