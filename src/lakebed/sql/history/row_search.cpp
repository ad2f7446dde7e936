#include "lakebed/sql/history/row_search.hpp"

#include <map>
#include <memory>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/row_selection.hpp"
#include "lakebed/sql/history/value_bounds.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/sql/write/fetch_rows.hpp"

namespace lakebed::sql {
namespace {

// Moves what `candidates` holds of `missing_rows` from that table to `found`.
void TakeFrom(InnerQuery& query, const Table& table, const ViewPtr& candidates, const RowShape& shape,
              const ValueBounds& bounds, std::vector<FileRows>& found) {
  const auto source = std::make_shared<ScanSource>(table.runtime, table.name, candidates);
  const std::string stored = ShapedSql(ScanSql(source), candidates->metadata().schema, shape,
                                       Concat(kFileColumn, " AS file, ", kPositionColumn, " AS position, "));
  query.Run(Concat("CREATE OR REPLACE TEMP TABLE found_rows AS SELECT m.number, r.file, r.position FROM (", stored,
                   ") AS r JOIN missing_rows AS m ON ", shape.SameRow("r.", "m."), " WHERE ", bounds.condition,
                   " QUALIFY row_number() OVER (PARTITION BY m.number ORDER BY r.file, r.position) <= m.copies"));

  std::map<uint64_t, RowSet> by_file;
  query.Run("SELECT file, position FROM found_rows", [&](duckdb::DataChunk& chunk) {
    const auto files = chunk.data[0].Values<uint64_t>();
    const auto positions = chunk.data[1].Values<int64_t>();
    for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
      by_file[files[row].GetValue()].add(static_cast<uint64_t>(positions[row].GetValue()));
    }
  });
  for (auto& [number, rows] : by_file) found.push_back({source->File(number), std::move(rows)});
  query.Run(
      "CREATE OR REPLACE TEMP TABLE missing_rows AS SELECT m.* REPLACE (copies - coalesce(taken, 0) AS copies) "
      "FROM missing_rows AS m LEFT JOIN (SELECT number, count(*) AS taken FROM found_rows GROUP BY number) "
      "USING (number) WHERE m.copies > coalesce(taken, 0)");
}

}  // namespace

std::string ShapedSql(const std::string& scan, const Schema& schema, const RowShape& shape, const std::string& more) {
  return Concat("SELECT ", more, shape.Project(schema), " FROM ", scan, " AS ", RowShape::SourceAlias(schema));
}

std::vector<FileRows> SearchRows(InnerQuery& query, const Table& table, const SnapshotPtr& head, const RowShape& shape,
                                 const std::string& rows, int ranks, const std::function<int(const DataFile&)>& rank) {
  query.Run(Concat("CREATE TEMP TABLE missing_rows AS SELECT row_number() OVER () AS number, count(*) AS copies, ",
                   shape.Names(), " FROM (", rows, ") GROUP BY ", shape.GroupList()));
  std::vector<FileRows> found;
  for (int current = 0; current < ranks && CountRows(query, "missing_rows") > 0; ++current) {
    const ValueBounds bounds = ValueBounds::Of(query, "missing_rows", shape, shape.all());
    const auto candidates = std::make_shared<RowSelection>(head->metadata());
    for (DataFile& file : head->Files(FileFilter(head->metadata(), bounds.predicate))) {
      if (rank(file) == current) candidates->AddFrom(std::move(file), head);
    }
    if (!candidates->empty()) TakeFrom(query, table, candidates, shape, bounds, found);
  }
  return found;
}

}  // namespace lakebed::sql
