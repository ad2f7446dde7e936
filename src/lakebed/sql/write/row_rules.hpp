#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/parser/parsed_expression.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

// Where a row that is about to be written comes from.
enum class RowOrigin : uint8_t {
  kNew,
  kExisting,  // It was in the table, and keeps its identity values.
};

// Completes rows with their generated and identity values, and refuses those that break a rule of the table. A NULL in
// such a column asks for the value.
class RowRules {
 public:
  // Throws kUnsupported if the table has an expression that Lakebed cannot translate.
  RowRules(duckdb::ClientContext& context, const TableMetadata& metadata);

  // One more condition that every row must meet. `failure` starts the error.
  void Require(duckdb::unique_ptr<duckdb::ParsedExpression> condition, std::string failure);
  // Records the identity values that were given out.
  void Finish(Transaction& transaction) const;

  // For one thread.
  class Enforcer {
   public:
    explicit Enforcer(RowRules& rules);
    // `rows` starts with the table's columns.
    void Apply(duckdb::DataChunk& rows, RowOrigin origin);

   private:
    RowRules& rules_;
    duckdb::ExpressionExecutor generated_;
    duckdb::ExpressionExecutor checks_;
  };

 private:
  struct Generated {
    size_t column;
    duckdb::unique_ptr<duckdb::Expression> value;
  };
  struct Check {
    duckdb::unique_ptr<duckdb::Expression> condition;
    std::string failure;
    std::vector<size_t> columns;
  };
  struct Counter {
    size_t column = 0;
    std::atomic<int64_t> used = 0;
  };

  duckdb::unique_ptr<duckdb::Expression> Bind(duckdb::unique_ptr<duckdb::ParsedExpression> expression,
                                              const LogicalType& type, std::vector<size_t>& columns);
  void Count(Counter& counter, duckdb::Vector& values, duckdb::idx_t count) const;

  duckdb::ClientContext& context_;
  Schema schema_;
  std::vector<size_t> emptied_columns_;
  std::vector<Generated> generated_;
  std::vector<Check> checks_;
  std::deque<Counter> counters_;
};

// `a = 1, b = 'x'`, for the given columns of one row.
std::string DescribeRow(const Schema& schema, const std::vector<size_t>& columns, const duckdb::DataChunk& rows,
                        duckdb::idx_t row);

}  // namespace lakebed::sql
