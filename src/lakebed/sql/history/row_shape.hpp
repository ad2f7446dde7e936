#pragma once

#include <functional>
#include <string>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// Positions of top-level columns.
using ColumnSet = std::vector<size_t>;

// The same column among those of another version, or null.
const Field* CounterpartOf(const Field& field, const std::vector<Field>& candidates);

// Joins what `text` makes of each column's position.
std::string JoinColumns(const ColumnSet& columns, const char* separator,
                        const std::function<std::string(size_t)>& text);

// The query as a subquery that is computed first. DuckDB cannot spill an aggregate that a UNION ALL feeds directly,
// once one branch has ended.
inline std::string Materialized(const std::string& query) {
  return "(WITH whole AS MATERIALIZED (" + query + ") FROM whole)";
}

// The columns in which rows from different versions of a table are compared, and the SQL that does it. That SQL calls
// them c0, c1 and so on, so that no column of a user clashes with one of ours.
class RowShape {
 public:
  explicit RowShape(const Schema& schema);

  // Widens the types until they also hold the values of `source`, another version's schema. Returns whether any did.
  bool Admit(duckdb::ClientContext& context, const Schema& source);

  const std::vector<Field>& fields() const { return fields_; }
  const ColumnSet& all() const { return all_; }
  // Throws for a name that is no column, or is given twice.
  ColumnSet Resolve(const std::vector<std::string>& names) const;

  // `c0, c1`, or with a prefix such as `a.`, `a.c0, a.c1`.
  std::string Names(const ColumnSet& columns, const std::string& prefix = "") const;
  std::string Names(const std::string& prefix = "") const { return Names(all_, prefix); }
  // `c0 AS "id", c1 AS "name"`
  std::string UserNames() const;
  // A select list that gives this shape from rows of `source`, whose columns are called as `SourceAlias` calls them.
  std::string Project(const Schema& source) const;
  // A table alias with a name for each column of `source`.
  static std::string SourceAlias(const Schema& source);

  // Rows are equal when a rewrite of one could have given the other: NULL equals NULL and NaN equals NaN, but -0.0 is
  // not 0.0. `GroupList` groups equal rows. `left` and `right` are prefixes, as for `Names`.
  std::string GroupList() const;
  std::string SameCell(size_t column, const std::string& left, const std::string& right) const;
  std::string SameRow(const std::string& left, const std::string& right) const;
  // Keys compare as in SQL, but NULL equals NULL.
  static std::string SameKey(const ColumnSet& key, const std::string& left, const std::string& right);

  // An expression that words the columns' values for a message, as `id = 7, name = Ada`.
  std::string Describe(const ColumnSet& columns) const;

 private:
  std::vector<Field> fields_;
  ColumnSet all_;
};

}  // namespace lakebed::sql
