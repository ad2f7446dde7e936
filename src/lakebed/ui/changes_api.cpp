// The endpoints that list changed rows.

#include <algorithm>
#include <string_view>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/ui/api.hpp"

namespace lakebed::ui {
namespace {

// Opening the commit that loaded a huge table must not copy that table.
constexpr int64_t kMostDifferingRows = 5'000'000;
constexpr std::string_view kMatchPrefix = "is.";

template <typename Quoted>
std::string QuotedList(const std::vector<std::string>& texts) {
  return Join(texts, ", ", [](const std::string& text) { return Quoted::ToString(text); });
}

std::string KeyArgument(const Request& request) {
  return request.Has("key") ? ", key := [" + QuotedList<duckdb::SQLString>(request.Texts("key")) + "]" : "";
}

// Answers with the counts by `_change_type`, which has `trailing` columns after it, and a page of the rows of the
// request's `kind`. The page has one row more, so that an update is never cut in two.
void AddChanges(const Request& request, Reply& reply, const std::string& sql, bool sorts, size_t trailing = 0) {
  const auto kept = reply.Keep(sql);
  // By position, since the table may have a `_change_type` of its own.
  const std::string kind = Concat("#", kept->Run(request, "FROM kept LIMIT 0").names.size() - trailing);
  reply.AddRecords("counts",
                   kept->Run(request, "SELECT " + kind + " AS kind, count(*) AS rows FROM kept GROUP BY ALL"));
  std::string rows = "FROM kept";
  if (request.Has("kind")) rows += Concat(" WHERE starts_with(", kind, ", ", request.Literal("kind"), ")");
  if (sorts && request.Has("key")) {
    // `update_preimage` sorts above `update_postimage`.
    rows += Concat(" ORDER BY ", QuotedList<duckdb::SQLQuotedIdentifier>(request.Texts("key")), ", ", kind, " DESC");
  } else if (sorts) {
    rows += " ORDER BY ALL";
  }
  reply.AddGrid(kept->Run(request, rows + request.PageClause(1)));
}

void AddDifference(const Request& request, Reply& reply, const std::string& from, const std::string& to) {
  reply.AddText("most_rows", Concat(kMostDifferingRows));
  AddChanges(request, reply,
             Concat("FROM table_diff(", request.TableLiteral(), ", ", from, ", ", to, KeyArgument(request), ") LIMIT ",
                    kMostDifferingRows),
             /*sorts=*/true);
}

}  // namespace

void ListDifference(const Request& request, Reply& reply) {
  AddDifference(request, reply, request.Literal("from"), request.Has("to") ? request.Literal("to") : "NULL");
}

void PreviewRestore(const Request& request, Reply& reply) {
  const int64_t version = request.Integer("version");
  reply.AddText("statement", Concat("RESTORE TABLE ", TypedName(request), " TO VERSION AS OF ", version, ";"));
  AddDifference(request, reply, Concat(request.Integer("head")), Concat(version));
}

void PreviewUndo(const Request& request, Reply& reply) {
  const int64_t version = request.Integer("version");
  std::string statement = Concat("UNDO TABLE ", TypedName(request), " VERSION ", version);
  std::string arguments = Concat("['lake', ", QuotedList<duckdb::SQLString>(request.TableParts()), "], ", version,
                                 KeyArgument(request), ", preview := true");
  if (request.Has("key")) statement += " KEY (" + QuotedList<duckdb::SQLIdentifier>(request.Texts("key")) + ")";
  if (request.Has("keep_current")) {
    statement += " ON CONFLICT KEEP CURRENT";
    arguments += ", keep_current := true";
  }
  if (request.Has("allow_duplicates")) {
    statement += " ALLOW DUPLICATES";
    arguments += ", allow_duplicates := true";
  }
  reply.AddText("statement", statement + ";");
  AddChanges(request, reply, "FROM lakebed_undo(" + arguments + ")", /*sorts=*/false);
}

void ListRowHistory(const Request& request, Reply& reply) {
  std::vector<std::string> conditions;
  const auto require = [&](const std::string& column, const std::string& test) {
    conditions.push_back(duckdb::SQLQuotedIdentifier(column) + test);
  };
  for (const auto& [name, value] : request.parameters()) {
    if (name == "null") require(value, " IS NULL");
    if (name.starts_with(kMatchPrefix)) require(name.substr(kMatchPrefix.size()), " = " + duckdb::SQLString(value));
  }
  if (conditions.empty()) throw Error(ErrorKind::kInvalidInput, "The address names no row.");
  reply.AddText("most_rows", Concat(kMostDifferingRows));
  AddChanges(request, reply,
             Concat("SELECT * REPLACE (epoch_ms(_commit_timestamp) AS _commit_timestamp) FROM row_history(",
                    request.TableLiteral(), ", ", duckdb::SQLString(Join(conditions, " AND ")), KeyArgument(request),
                    ") LIMIT ", kMostDifferingRows),
             /*sorts=*/false, /*trailing=*/4);
}

}  // namespace lakebed::ui
