#include "lakebed/ui/api.hpp"

#include <filesystem>
#include <map>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::ui {
namespace {

void DescribeWarehouse(const Request& /*request*/, Reply& reply) {
  const std::string path = reply.Run("SELECT path FROM duckdb_databases() WHERE database_name = 'lake'").Only();
  const bool is_local = path.find("://") == std::string::npos;
  reply.AddText("path", is_local ? std::filesystem::absolute(path).lexically_normal().string() : path);
}

void ListTables(const Request& /*request*/, Reply& reply) {
  reply.AddRecords("tables", reply.Run("SELECT schema_name AS schema, table_name AS table, comment "
                                       "FROM duckdb_tables() WHERE database_name = 'lake' ORDER BY ALL"));
}

void DescribeTable(const Request& request, Reply& reply) {
  reply.AddText("typed_name", TypedName(request));
  reply.AddRecords("detail", reply.Run(Concat("SELECT format, id, description, epoch_ms(lastModified) AS modified, "
                                              "numFiles AS files, sizeInBytes AS bytes FROM (DESCRIBE DETAIL ",
                                              request.Table(), ")")));
  reply.AddRecords("columns", reply.Run("SELECT column_name AS name FROM (DESCRIBE " + request.Table() + ")"));
  reply.AddRecords("head", reply.Run(Concat("SELECT * REPLACE (epoch_ms(timestamp) AS timestamp) FROM table_timeline(",
                                            request.TableLiteral(), ", 1)")));
}

// A rollback makes a snapshot current that has been current before.
void ListRollbacks(const Request& request, Reply& reply) {
  const auto kept = reply.Keep(Concat(
      "SELECT epoch_ms(made_current_at) AS timestamp, snapshot_id AS version FROM ", request.MetadataTable("history"),
      " QUALIFY row_number() OVER (PARTITION BY snapshot_id ORDER BY made_current_at) > 1"));
  reply.AddRecords("rollbacks", kept->Run(request, "FROM kept ORDER BY timestamp DESC" + request.PageClause()));
}

void ListSchemaChanges(const Request& request, Reply& reply) {
  reply.AddRecords("changes",
                   reply.Run(Concat("FROM schema_diff(", request.TableLiteral(), ", ", request.Literal("from"), ", ",
                                    request.Has("to") ? request.Literal("to") : "NULL", ")")));
}

void ListRows(const Request& request, Reply& reply) {
  std::string rows = " FROM " + request.Table();
  if (request.Has("version")) rows += " VERSION AS OF " + request.Literal("version");
  if (request.Has("time")) rows += " TIMESTAMP AS OF " + request.Literal("time");
  reply.AddText("total", reply.Run("SELECT count(*)" + rows).Only());
  reply.AddGrid(reply.Run(rows + request.PageClause()));
}

void DescribeStorage(const Request& request, Reply& reply) {
  reply.AddRecords("retentions", reply.Run("DESCRIBE STORAGE " + request.Table()));
}

}  // namespace

Endpoint EndpointNamed(std::string_view name) {
  static const std::map<std::string_view, Endpoint> kEndpoints = {
      {"warehouse", DescribeWarehouse}, {"tables", ListTables},   {"table", DescribeTable},
      {"commits", ListCommits},         {"commit", FindCommit},   {"rollbacks", ListRollbacks},
      {"schema", ListSchemaChanges},    {"diff", ListDifference}, {"rows", ListRows},
      {"row", ListRowHistory},          {"undo", PreviewUndo},    {"restore", PreviewRestore},
      {"storage", DescribeStorage}};
  const auto found = kEndpoints.find(name);
  return found == kEndpoints.end() ? nullptr : found->second;
}

std::string TypedName(const Request& request) {
  const std::vector<std::string> parts = request.TableParts();
  // Without the catalog, a schema could be taken for one.
  if (parts.size() == 2 && parts[0] == "default") return duckdb::SQLIdentifier::ToString(parts[1]);
  std::string name = "lake";
  for (const std::string& part : parts) name += "." + duckdb::SQLIdentifier(part);
  return name;
}

}  // namespace lakebed::ui
