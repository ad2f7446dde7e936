#include "lakebed/sql/write/fetch_rows.hpp"

namespace lakebed::sql {

std::vector<std::vector<Value>> FetchRows(InnerQuery& query, const std::string& sql) {
  std::vector<std::vector<Value>> rows;
  query.Run(sql, [&](duckdb::DataChunk& chunk) {
    for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
      auto& values = rows.emplace_back();
      for (const auto& column : chunk.data) values.push_back(column.GetValue(row));
    }
  });
  return rows;
}

int64_t CountRows(InnerQuery& query, const std::string& rows) {
  return FetchRows(query, "SELECT count(*) FROM " + rows).at(0).at(0).GetValue<int64_t>();
}

}  // namespace lakebed::sql
