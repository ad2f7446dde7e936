#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lakebed/iceberg/delete_reader.hpp"
#include "lakebed/iceberg/manifest_reader.hpp"
#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/table/snapshot.hpp"

namespace lakebed::iceberg {

// What all the snapshots of one opened table share.
struct TableFiles {
  explicit TableFiles(Runtime& runtime) : runtime(runtime), manifests(runtime), deletes(runtime) {}

  Runtime& runtime;
  ManifestReader manifests;
  DeleteReader deletes;
};

class IcebergSnapshot : public Snapshot {
 public:
  // The head of a branch, which reads with the current schema.
  IcebergSnapshot(std::shared_ptr<TableFiles> files, StatePtr state, std::string branch);
  // A snapshot that was asked for by id, time or tag, which reads with its own.
  IcebergSnapshot(std::shared_ptr<TableFiles> files, StatePtr state, RecordPtr record);

  static const IcebergSnapshot& Of(const Snapshot& snapshot) { return static_cast<const IcebergSnapshot&>(snapshot); }

  TableFiles& files() const { return *files_; }
  const StatePtr& state() const { return state_; }
  const Layout& layout() const { return layout_; }
  // Null when the branch has no snapshot yet.
  const RecordPtr& record() const { return record_; }
  // Empty unless this is the head of one.
  const std::string& branch() const { return branch_; }
  const ManifestList& manifests() const;

  const TableMetadata& metadata() const override { return layout_.metadata; }
  FileSet Files(const FileFilter& filter) const override;
  RowSet DeletedRows(const DataFile& file) const override;
  TableTotals Totals() const override;

  std::optional<Version> version() const override;
  Millis timestamp() const override { return record_ ? record_->timestamp : state_->file().last_updated; }
  int64_t ordinal() const override { return record_ ? record_->Ordinal() : 0; }
  std::optional<int64_t> LastBatch(const std::string& app_id) const override;

 private:
  std::optional<TableTotals> TotalsFromSummary() const;

  std::shared_ptr<TableFiles> files_;
  StatePtr state_;
  RecordPtr record_;
  std::string branch_;
  const Layout& layout_;
  Lazy<std::shared_ptr<const ManifestList>> manifests_;
  Lazy<TableTotals> totals_;
};

}  // namespace lakebed::iceberg
