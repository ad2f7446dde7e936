#include "lakebed/sql/history/undo_cells.hpp"

#include <string>

#include "lakebed/model/error.hpp"
#include "lakebed/sql/history/change_scan.hpp"
#include "lakebed/sql/history/value_bounds.hpp"
#include "lakebed/sql/write/fetch_rows.hpp"

namespace lakebed::sql {
namespace {

// Throws if `rows`, a FROM clause, gives any.
void CheckKeyIsUnique(InnerQuery& query, const UndoRequest& request, const std::string& rows, const char* where) {
  const auto repeated =
      FetchRows(query, Concat("SELECT ", request.shape.Describe(request.key), " FROM ", rows, " LIMIT 1"));
  if (repeated.empty()) return;
  throw Error(ErrorKind::kInvalidInput, request.Refusal(), "the key does not identify a row, since ", where,
              " several with ", repeated[0][0],
              ". Add columns to the KEY, or use ALLOW DUPLICATES to go by whole rows.");
}

// The rows that now have one of the version's keys: those that it wrote, plus the net change since. That way the
// rest of the table is not read. `copies` counts the rows of each key, of which one is kept.
void FindCurrentRows(InnerQuery& query, const UndoRequest& request) {
  const RowShape& shape = request.shape;
  ChangeScan since(request.table);
  if (!request.aftermath.later.empty()) {
    since.Add(0, request.after.get(), *request.head, DifferRows(request.table, request.after.get(), *request.head),
              ChangeScan::Copies::kKeep);
  }
  const std::string of_our_keys = Concat("SEMI JOIN undone AS u ON ", RowShape::SameKey(request.key, "r.", "u."),
                                         " WHERE ", ValueBounds::Of(query, "undone", shape, request.key).condition);
  const std::string sign = "sum(CASE kind WHEN 'insert' THEN 1 ELSE -1 END)";
  const std::string rows =
      Concat("SELECT kind, ", shape.Names(), " FROM undone WHERE kind = 'insert' UNION ALL SELECT kind, ",
             shape.Names(), " FROM (", since.Sql(shape, {}, of_our_keys), ")");
  query.Run(Concat("CREATE TEMP TABLE current_rows AS SELECT sum(net) OVER same_key AS copies, ", shape.Names(),
                   " FROM (SELECT ", sign, " AS net, ", shape.Names(), " FROM ", Materialized(rows), " GROUP BY ",
                   shape.GroupList(), " HAVING ", sign, " > 0) WINDOW same_key AS (PARTITION BY ",
                   shape.Names(request.key), ") QUALIFY row_number() OVER same_key = 1"));
}

// One row for each key, with the cells `old_c0`, `new_c0` and `now_c0`, and which of those three rows exist.
std::string ThreeRowsSql(const UndoRequest& request) {
  const RowShape& shape = request.shape;
  const auto cells = [](size_t i) {
    return Concat("old.c", i, " AS old_c", i, ", new.c", i, " AS new_c", i, ", now.c", i, " AS now_c", i);
  };
  const auto on_key = [&](const char* rows) { return " ON " + RowShape::SameKey(request.key, "keys.", rows); };
  return Concat(
      "SELECT old.kind IS NOT NULL AS has_old, new.kind IS NOT NULL AS has_new, now.copies IS NOT NULL AS has_now, ",
      JoinColumns(shape.all(), ", ", cells), " FROM (SELECT DISTINCT ", shape.Names(request.key),
      " FROM undone) AS keys LEFT JOIN (FROM undone WHERE kind = 'delete') AS old", on_key("old."),
      " LEFT JOIN (FROM undone WHERE kind = 'insert') AS new", on_key("new."), " LEFT JOIN current_rows AS now",
      on_key("now."));
}

}  // namespace

int64_t DecideByCells(InnerQuery& query, const UndoRequest& request) {
  const RowShape& shape = request.shape;
  CheckKeyIsUnique(query, request, Concat("undone GROUP BY kind, ", shape.Names(request.key), " HAVING count(*) > 1"),
                   "that version changed");
  FindCurrentRows(query, request);
  CheckKeyIsUnique(query, request,
                   Concat("current_rows AS r SEMI JOIN (FROM undone WHERE kind = 'insert') AS u ON ",
                          RowShape::SameKey(request.key, "r.", "u."), " WHERE copies > 1"),
                   "the table has");

  const auto is_untouched = [&](size_t i) { return shape.SameCell(i, "now_", "new_"); };
  const auto reverted = [&](size_t i) {
    return Concat("CASE WHEN ", is_untouched(i), " THEN old_c", i, " ELSE now_c", i, " END AS next_c", i);
  };
  // The version changed the cell, and a later commit changed it to something else than it was before.
  const auto clashes = [&](size_t i) {
    return Concat("NOT (", shape.SameCell(i, "old_", "new_"), " OR ", is_untouched(i), " OR ",
                  shape.SameCell(i, "now_", "old_"), ")");
  };
  const std::string untouched = shape.SameRow("now_", "new_");
  query.Run(
      Concat("CREATE TEMP TABLE decisions AS SELECT *, CASE WHEN NOT has_new THEN if(has_now, NULL, 'insert') "
             "WHEN NOT has_now THEN NULL WHEN NOT has_old THEN if(",
             untouched, ", 'delete', NULL) WHEN NOT (", shape.SameRow("next_", "now_"),
             ") THEN 'update' END AS action, CASE WHEN NOT has_new THEN false "
             "WHEN NOT has_now THEN has_old WHEN NOT has_old THEN NOT (",
             untouched, ") ELSE ", JoinColumns(shape.all(), " OR ", clashes), " END AS clashes FROM (SELECT *, ",
             JoinColumns(shape.all(), ", ", reverted), " FROM (", ThreeRowsSql(request), "))"));

  const auto rows = [&](const char* kind, const char* cells, const char* condition) {
    const auto cell = [&](size_t i) { return Concat(cells, "c", i, " AS c", i); };
    return Concat("SELECT '", kind, "' AS kind, ", JoinColumns(shape.all(), ", ", cell), " FROM decisions WHERE ",
                  condition);
  };
  query.Run(Concat("CREATE TEMP TABLE changes AS ", rows("insert", "old_", "action = 'insert'"), " UNION ALL ",
                   rows("delete", "now_", "action = 'delete'"), " UNION ALL ",
                   rows("update_preimage", "now_", "action = 'update'"), " UNION ALL ",
                   rows("update_postimage", "next_", "action = 'update'")));
  query.Run("CREATE TEMP TABLE conflicts AS " + rows("conflict", "new_", request.keep_current ? "false" : "clashes"));
  return CountRows(query, "decisions WHERE clashes OR (has_now AND NOT has_new)");
}

}  // namespace lakebed::sql
