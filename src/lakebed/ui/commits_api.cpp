// The endpoints over table_timeline.

#include "lakebed/model/error.hpp"
#include "lakebed/ui/api.hpp"

namespace lakebed::ui {
namespace {

// The page shows these at once, and then asks for all.
constexpr int64_t kRecentCommits = 500;
constexpr int64_t kMostBuckets = 120;

// `position` counts from 1 at the newest commit.
std::shared_ptr<Queries> KeepTimeline(const Request& request, Reply& reply, bool all) {
  return reply.Keep(
      Concat("SELECT row_number() OVER () AS position, * REPLACE (epoch_ms(timestamp) AS timestamp) "
             "FROM table_timeline(",
             request.TableLiteral(), ", ", all ? "NULL" : Concat(kRecentCommits), ")"));
}

bool MayBeCutShort(const Request& request, Queries& recent) {
  return recent.Run(request, Concat("SELECT count(*) = ", kRecentCommits, " FROM kept")).Only() == "true";
}

std::string TimeCondition(const Request& request) {
  std::string condition = "true";
  if (request.Has("since")) condition += Concat(" AND timestamp >= ", request.Integer("since"));
  if (request.Has("until")) condition += Concat(" AND timestamp <= ", request.Integer("until"));
  return condition;
}

std::string ListCondition(const Request& request) {
  std::string condition = TimeCondition(request);
  if (request.Has("operation")) condition += " AND operation = " + request.Literal("operation");
  if (request.Has("user")) condition += " AND user_name = " + request.Literal("user");
  if (request.Has("after")) {
    condition += Concat(" AND NOT is_rolled_back AND position < (SELECT position FROM kept WHERE version = ",
                        request.Integer("after"), ")");
  }
  return condition;
}

const char* ListOrder(const Request& request) {
  if (request.Text("order") == "deleted") return "rows_deleted DESC, position";
  return request.Text("order") == "updated" ? "rows_updated DESC, position" : "position";
}

// Runs of equally many commits, oldest first. `top` is the commit that deleted most.
std::string BucketsSql(const Request& request) {
  const auto of_top = [](const char* value, const char* name) {
    return Concat(", arg_max_null(", value, ", (coalesce(rows_deleted, 0), -position)) AS ", name);
  };
  return Concat(
      "WITH shown AS (FROM kept WHERE ", TimeCondition(request),
      ") SELECT count(*) AS commits, min(position) AS newest, max(position) AS oldest, min(timestamp) AS since, "
      "max(timestamp) AS until, sum(rows_inserted) AS rows_inserted, sum(rows_updated) AS rows_updated, "
      "sum(rows_deleted) AS rows_deleted, arg_min_null(row_count, position) AS row_count, "
      "bool_and(is_rolled_back) AS is_rolled_back",
      of_top("version", "top_version"), of_top("operation", "top_operation"), of_top("user_name", "top_user"),
      of_top("rows_deleted", "top_deleted"), of_top("row_count - rows_inserted + rows_deleted", "top_rows_before"),
      " FROM shown GROUP BY (position - (SELECT min(position) FROM shown)) // (SELECT (count(*) - 1) // ", kMostBuckets,
      " + 1 FROM shown) ORDER BY newest DESC");
}

}  // namespace

void ListCommits(const Request& request, Reply& reply) {
  const bool all = request.Has("all");
  const auto kept = KeepTimeline(request, reply, all);
  const auto run = [&](const std::string& sql) { return kept->Run(request, sql); };
  const std::string listed = " FROM kept WHERE " + ListCondition(request);
  if (!all && MayBeCutShort(request, *kept)) reply.AddText("only_newest", Concat(kRecentCommits));
  reply.AddText("page_rows", Concat(kPageRows));
  reply.AddText("total", run("SELECT count(*)" + listed).Only());
  reply.AddRecords("commits", run(Concat(listed, " ORDER BY ", ListOrder(request), request.PageClause())));
  reply.AddRecords("buckets", run(BucketsSql(request)));
  for (const auto& [name, column] : {std::pair{"operations", "operation"}, {"users", "user_name"}}) {
    reply.AddRecords(name, run(Concat("SELECT DISTINCT ", column,
                                      " AS name FROM kept WHERE name IS NOT NULL "
                                      "ORDER BY name LIMIT 1000")));
  }
  if (reply.format() != "iceberg") return;
  reply.AddRecords(
      "refs", run(Concat("SELECT name, type, snapshot_id AS version, position FROM ", request.MetadataTable("refs"),
                         " LEFT JOIN kept ON snapshot_id = version ORDER BY type, position, name")));
}

void FindCommit(const Request& request, Reply& reply) {
  const std::string sql = Concat(
      "SELECT found.*, (SELECT version FROM kept WHERE position = found.position - 1) AS newer, "
      "coalesce((SELECT version FROM kept WHERE position = found.position + 1), previous_version) AS older "
      "FROM kept AS found WHERE version = ",
      request.Integer("version"));
  const auto recent = KeepTimeline(request, reply, /*all=*/false);
  Result found = recent->Run(request, sql);
  if (found.rows.empty() && MayBeCutShort(request, *recent)) {
    found = KeepTimeline(request, reply, /*all=*/true)->Run(request, sql);
  }
  if (found.rows.empty()) {
    throw Error(ErrorKind::kVersionNotFound, "Version ", request.Integer("version"), " is not in the history of ",
                TypedName(request), ". It may have expired, or belong to a branch.");
  }
  reply.AddRecords("commit", found);
}

}  // namespace lakebed::ui
