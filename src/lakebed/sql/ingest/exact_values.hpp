#pragma once

#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed::sql {

// A query whose rows are about to be written, matching columns by name.
class IncomingRows {
 public:
  // Binds the query, without running it. Refuses two columns of one name.
  IncomingRows(duckdb::ClientContext& context, std::string query);

  const Schema& schema() const { return schema_; }

  // The query with a check on each column that a cast might change. `table` is null for a new table. Columns that it
  // lacks are refused, unless it `evolves`. With `local_times`, times without a zone are in the connection's.
  std::string ExactSql(const TableMetadata* table, bool evolves, bool local_times) const;

 private:
  std::string query_;
  Schema schema_;
};

}  // namespace lakebed::sql
