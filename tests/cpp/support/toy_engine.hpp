#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "lakebed/table/sweep_plan.hpp"
#include "lakebed/table/transaction.hpp"

// The least that can stand in for sql/ above a `Transaction`. Its data files are bare arrays of rows, which the formats
// never open, so that a statement takes microseconds.
namespace lakebed::test {

inline constexpr int64_t kNullValue = -1;

struct Row {
  int64_t key = 0;
  int64_t value = 0;
  // Tells rows apart that are otherwise equal.
  int64_t tag = 0;

  auto operator<=>(const Row&) const = default;
};

using Rows = std::vector<Row>;

std::ostream& operator<<(std::ostream& out, const Row& row);

// Inclusive.
struct KeyRange {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  bool Holds(const Row& row) const { return low <= row.key && row.key <= high; }
};

// The columns `key`, `value` and `tag`.
TableMetadata ToyMetadata(Properties properties = {}, bool partitioned_by_key = false);
bool IsToyFile(Storage& storage, const std::string& path);
// Sorted. It opens only the files that statistics and partitions leave.
Rows ReadRows(Storage& storage, const TableView& view, KeyRange range = {});

class ToyEngine {
 public:
  // What a row becomes; nothing deletes it.
  using Edit = std::function<std::optional<Row>(Row)>;

  explicit ToyEngine(Transaction& transaction)
      : transaction_(transaction), storage_(transaction.table().runtime.storage()) {}

  Transaction& transaction() const { return transaction_; }
  Storage& storage() const { return storage_; }

  // The old versions that it has leased.
  const std::vector<Version>& held_versions() const { return held_versions_; }

  Rows Select(KeyRange range = {});
  // Throws kVersionNotFound for a version that a clean-up has given up.
  Rows SelectVersion(Version version);
  // Refuses a NULL where the schema does.
  void Insert(const Rows& rows);
  // By deletion vector or by rewriting files, as the table says.
  void Change(KeyRange range, const Edit& edit);
  void Delete(KeyRange range);
  // As `Change`, without telling the transaction what it read.
  void ChangeUnread(KeyRange range, const Edit& edit);
  void Overwrite(const Rows& rows);
  void Compact();
  // Nothing: the table's retention. It is its transaction's only statement.
  SweepPlan Vacuum(std::optional<Millis> retention, const std::string& message = "");
  void Alter(const std::function<void(TableMetadata&)>& alter);

 private:
  void RecordRead(KeyRange range);
  FileSet WriteFiles(const Rows& rows);

  Transaction& transaction_;
  Storage& storage_;
  std::vector<Version> held_versions_;
};

}  // namespace lakebed::test
