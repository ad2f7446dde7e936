#pragma once

#include <functional>
#include <string>

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/connection.hpp"

namespace lakebed::sql {

// A second connection on which an executing statement runs SQL of its own, usually over `ScanSql`. It runs in
// parallel and spills like any query, has the statement's time zone, and stops when the statement is interrupted.
// Its temporary tables last as long as it does.
class InnerQuery {
 public:
  explicit InnerQuery(duckdb::ClientContext& outer);

  // Streams the result's chunks to `visit`, on this thread. Throws what the query throws.
  void Run(const std::string& sql, const std::function<void(duckdb::DataChunk&)>& visit = nullptr);

  duckdb::ClientContext& context() { return *connection_.context; }

 private:
  duckdb::ClientContext& outer_;
  duckdb::Connection connection_;
};

}  // namespace lakebed::sql
