#include "lakebed/sql/history/change_scan.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

bool FieldsReadAlike(const Field& left, const Field& right) {
  return left.id == right.id && left.name == right.name && left.physical_name == right.physical_name &&
         left.type == right.type && left.mapped_names == right.mapped_names &&
         std::ranges::equal(left.children, right.children, FieldsReadAlike);
}

bool ReadAlike(const TableMetadata& left, const TableMetadata& right) {
  return left.schema.matching == right.schema.matching && left.specs == right.specs &&
         std::ranges::equal(left.schema.fields, right.schema.fields, FieldsReadAlike);
}

void AddToUnion(std::string& queries, const std::string& query) {
  queries += Concat(queries.empty() ? "(" : " UNION ALL (", query, ")");
}

// From rows with a `sign` of 1 or -1, those that are left when equal rows of a step cancel out.
std::string NetChangesSql(const std::string& rows, const RowShape& shape, const ColumnSet& key) {
  const std::string net = Concat("SELECT step, sum(sign)::BIGINT AS copies, ", shape.Names(), " FROM ",
                                 Materialized(rows), " GROUP BY step, ", shape.GroupList(), " HAVING sum(sign) <> 0");
  std::string kinds = "SELECT *, CASE WHEN copies < 0 THEN 'delete' ELSE 'insert' END AS kind FROM (" + net + ")";
  if (!key.empty()) {
    kinds = Concat(
        "SELECT *, CASE WHEN came = 0 THEN 'delete' WHEN went = 0 THEN 'insert' WHEN came + went > 2 THEN "
        "error('The key does not identify a row: several changed rows have ' || ",
        shape.Describe(key),
        " || '. Add columns to the key, or leave it out.') WHEN copies < 0 THEN 'update_preimage' "
        "ELSE 'update_postimage' END AS kind FROM (SELECT *, sum(greatest(copies, 0)) OVER same_key AS came, "
        "sum(greatest(-copies, 0)) OVER same_key AS went FROM (",
        net, ") WINDOW same_key AS (PARTITION BY step, ", shape.Names(key), "))");
  }
  return Concat("SELECT step, kind, ", shape.Names(), " FROM (SELECT *, unnest(range(abs(copies))) FROM (", kinds,
                "))");
}

}  // namespace

size_t ChangeScan::LayoutOf(const TableMetadata& metadata) {
  // Steps come in order, so the last layout is the likeliest.
  for (size_t i = layouts_.size(); i-- > 0;) {
    if (ReadAlike(layouts_[i], metadata)) return i;
  }
  layouts_.push_back(metadata);
  return layouts_.size() - 1;
}

void ChangeScan::AddRows(Group group, uint32_t step, std::vector<FileRows> files) {
  for (FileRows& each : files) {
    auto& ledger = ledgers_[group];
    if (!ledger) ledger = std::make_shared<Ledger>();
    ledger->Add(step, each.file, std::move(each.rows));
  }
}

void ChangeScan::Add(uint32_t step, const Snapshot* from, const Snapshot& to, RowDifference difference, Copies copies) {
  const bool cancels = copies == Copies::kCancel && !difference.removed.empty() && !difference.added.empty();
  if (!difference.removed.empty()) {
    AddRows({LayoutOf(from->metadata()), Side::kRemoved, cancels}, step, std::move(difference.removed));
  }
  if (!difference.added.empty()) {
    AddRows({LayoutOf(to.metadata()), Side::kAdded, cancels}, step, std::move(difference.added));
  }
}

void ChangeScan::AddChangeFeed(uint32_t step, const Snapshot& snapshot, FileSet files) {
  // The extra column has no field id in the files.
  TableMetadata metadata = snapshot.metadata();
  metadata.schema.matching = Matching::kByName;
  Field kind = Field::Of("_change_type", LogicalType::VARCHAR);
  metadata.schema.Visit([&](const Field& field) { kind.id = std::max(kind.id, field.id + 1); });
  metadata.schema.fields.push_back(std::move(kind));

  std::vector<FileRows> rows(files.size());
  runtime_.ParallelFor(files.size(), [&](size_t i) {
    rows[i].rows = AllRows(runtime_, files[i]);
    rows[i].file = std::move(files[i]);
  });
  AddRows({LayoutOf(metadata), Side::kChangeFeed, false}, step, std::move(rows));
}

bool ChangeScan::Fit(duckdb::ClientContext& context, RowShape& shape) const {
  bool widened = false;
  for (const TableMetadata& layout : layouts_) widened |= shape.Admit(context, layout.schema);
  return widened;
}

std::string ChangeScan::Sql(const RowShape& shape, const ColumnSet& key, const std::string& restriction) const {
  std::string changes;
  std::string to_cancel;
  for (const auto& [group, ledger] : ledgers_) {
    const TableMetadata& layout = layouts_[group.layout];
    const bool removed = group.side == Side::kRemoved;
    std::string mark = removed ? "'delete' AS kind" : "'insert' AS kind";
    if (group.cancels) mark = removed ? "-1 AS sign" : "1 AS sign";
    if (group.side == Side::kChangeFeed) mark = Concat("s", layout.schema.fields.size() - 1, " AS kind");
    const std::string rows =
        Ledger::Sql(ledger, runtime_, table_name_, layout, mark + ", " + shape.Project(layout.schema),
                    RowShape::SourceAlias(layout.schema));
    AddToUnion(group.cancels ? to_cancel : changes, Concat("SELECT r.* FROM (", rows, ") AS r ", restriction));
  }
  if (!to_cancel.empty()) AddToUnion(changes, NetChangesSql(to_cancel, shape, key));
  if (!changes.empty()) return changes;
  return "SELECT 0::UINTEGER AS step, '' AS kind, " + shape.Project(Schema()) + " WHERE false";
}

}  // namespace lakebed::sql
