#pragma once

#include <functional>
#include <memory>
#include <string>

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/connection.hpp"

namespace lakebed::sql {

// Takes one thread's share of a query's rows.
class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void Append(duckdb::DataChunk& rows) = 0;
  // After the thread's last rows.
  virtual void Flush() = 0;
};

// A second connection on which an executing statement runs SQL of its own, usually over `ScanSql`. It runs in
// parallel and spills like any query, has the statement's settings, and stops when the statement is interrupted.
// Its temporary tables last as long as it does. Each method throws what the query throws.
class InnerQuery {
 public:
  using ChunkVisitor = std::function<void(duckdb::DataChunk&)>;

  explicit InnerQuery(duckdb::ClientContext& outer);

  // Streams the result's chunks to `visit`, in order and on this thread.
  void Run(const std::string& sql, const ChunkVisitor& visit = nullptr);
  void Run(duckdb::unique_ptr<duckdb::SQLStatement> statement, const ChunkVisitor& visit);
  // Gives the rows to one sink for each thread that produces them, in no order.
  void RunInParallel(const std::string& sql, const std::function<std::unique_ptr<RowSink>()>& new_sink);

  duckdb::ClientContext& context() const { return *connection_.context; }
  duckdb::ClientContext& outer() const { return outer_; }

 private:
  duckdb::ClientContext& outer_;
  duckdb::Connection connection_;
};

}  // namespace lakebed::sql
