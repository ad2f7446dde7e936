#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "lakebed/sql/write/row_rules.hpp"
#include "lakebed/sql/write/row_writer.hpp"
#include "lakebed/sql/write/write_query.hpp"

namespace lakebed::sql {

// The rows that one statement inserts, updates and deletes. Every statement that changes rows goes through one, in
// both write modes. `Claim` and `NewSink` may be called from any thread.
class TableEdit {
 public:
  // `target` is the scan that numbers the files of claimed rows. `alone` says that the edit will be its commit's only
  // one, so that readers of the change feed can tell whole files' changes without change files.
  TableEdit(duckdb::ClientContext& context, Transaction& transaction, std::shared_ptr<ScanSource> target,
            WriteMode mode, bool alone);

  const TableMetadata& metadata() const { return view_->metadata(); }
  RowRules& rules() { return rules_; }

  enum class Fate : uint8_t { kDeleted, kUpdated };
  // Takes rows out of the table, given by the scan's file and position columns. Selects those that were not claimed
  // before, and returns how many they are. Without `fresh`, all of the edit's claims must have one fate.
  duckdb::idx_t Claim(const duckdb::Vector& files, const duckdb::Vector& positions, duckdb::idx_t count, Fate fate,
                      duckdb::SelectionVector* fresh);
  // Likewise for the rows of a query that gives those two columns.
  void DeleteSelected(InnerQuery& query, const std::string& sql);
  // Likewise for files and live rows of the transaction's view.
  void DeleteFile(const DataFile& file);
  void DeleteRows(const DataFile& file, const RowSet& rows);

  enum class Incoming : uint8_t {
    kInserted,
    kRestored,  // Inserted, with the identity values that they had.
    kUpdated,   // The new form of claimed rows, followed by the two lineage columns if the table has them.
  };
  // A sink completes the rows that it is given, in place.
  std::unique_ptr<RowSink> NewSink(Incoming kind);

  // Once every sink is flushed: closes the files, and returns those with inserted rows.
  const FileSet& FinishInserts();
  // The claimed rows as they were.
  std::shared_ptr<ScanSource> Claimed(Fate fate);
  // Hands everything to the transaction.
  RowCounts Apply();

 private:
  class Sink;
  struct Touched {
    DataFile file;
    RowSet deleted;
    RowSet updated;
    bool whole = false;
  };

  RowWriter& WriterFor(Incoming kind);
  Touched& TouchedFile(const DataFile& file);
  int64_t CountRows(const DataFile& file) const;
  void WriteChangeFeed(const FileSet& inserted, const FileSet& updated);
  int64_t RemoveClaimedRows();
  InnerQuery& Inner();

  duckdb::ClientContext& context_;
  Transaction& transaction_;
  ViewPtr view_;
  std::shared_ptr<ScanSource> target_;
  WriteMode mode_;
  bool alone_;
  RowRules rules_;

  std::mutex mutex_;
  std::optional<RowWriter> insert_writer_;
  std::optional<RowWriter> update_writer_;
  std::optional<FileSet> inserted_files_;
  std::atomic<int64_t> inserted_rows_ = 0;
  // By path, and by the number that `target_` gave the file.
  std::map<std::string, Touched> touched_;
  std::map<uint64_t, Touched*> numbered_;
  std::optional<InnerQuery> inner_;
};

}  // namespace lakebed::sql
