#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lakebed/sql/history/ledger.hpp"
#include "lakebed/sql/history/row_shape.hpp"
#include "lakebed/table/row_difference.hpp"

namespace lakebed::sql {

// Turns differences between snapshots into a query of changed rows. Each difference is a numbered step. The query's
// size follows the number of schemas among the snapshots, and not the number of steps.
class ChangeScan {
 public:
  // Whether a row that a step both removed and added is left out.
  enum class Copies : uint8_t { kCancel, kKeep };

  explicit ChangeScan(const Table& table) : runtime_(table.runtime), table_name_(table.name) {}

  // `from` may be null.
  void Add(uint32_t step, const Snapshot* from, const Snapshot& to, RowDifference difference,
           Copies copies = Copies::kCancel);
  // The change files of the snapshot's own commit, which say themselves what kind of change each row is.
  void AddChangeFeed(uint32_t step, const Snapshot& snapshot, FileSet files);

  // Widens the shape for the rows of every step. Returns whether that changed it.
  bool Fit(duckdb::ClientContext& context, RowShape& shape) const;

  // A query of `step`, `kind` (a `_change_type`) and the shape's columns, which can be bound while this object lives.
  // With a key it finds updates. `restriction` holds joins and a WHERE clause over the rows, called `r`, that keep
  // only those of interest before any are compared. Call it once.
  std::string Sql(const RowShape& shape, const ColumnSet& key = {}, const std::string& restriction = "") const;

 private:
  enum class Side : uint8_t { kRemoved, kAdded, kChangeFeed };

  // The rows that one scan reads.
  struct Group {
    size_t layout;
    Side side;
    bool cancels;

    auto operator<=>(const Group&) const = default;
  };

  size_t LayoutOf(const TableMetadata& metadata);
  void AddRows(Group group, uint32_t step, std::vector<FileRows> files);

  Runtime& runtime_;
  std::string table_name_;
  // One for each distinct schema and partitioning. A file is read as the snapshot that lists it would read it.
  std::vector<TableMetadata> layouts_;
  std::map<Group, std::shared_ptr<Ledger>> ledgers_;
};

}  // namespace lakebed::sql
