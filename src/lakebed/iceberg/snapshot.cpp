#include "lakebed/iceberg/snapshot.hpp"

#include <utility>

#include "lakebed/iceberg/batches.hpp"
#include "lakebed/iceberg/file_lister.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {

IcebergSnapshot::IcebergSnapshot(std::shared_ptr<TableFiles> files, StatePtr state, std::string branch)
    : files_(std::move(files)),
      state_(std::move(state)),
      record_(state_->Head(branch)),
      branch_(std::move(branch)),
      layout_(state_->CurrentLayout()) {}

IcebergSnapshot::IcebergSnapshot(std::shared_ptr<TableFiles> files, StatePtr state, RecordPtr record)
    : files_(std::move(files)),
      state_(std::move(state)),
      record_(std::move(record)),
      layout_(state_->LayoutOf(state_->SchemaIdOf(*record_))) {}

const ManifestList& IcebergSnapshot::manifests() const {
  return *manifests_.Get([&] { return files_->manifests.ListOf(*state_, record_.get()); });
}

FileSet IcebergSnapshot::Files(const FileFilter& filter) const {
  const FileLister lister(*this, filter);
  const ManifestRows data = lister.DataManifests();
  return data.empty() ? FileSet() : lister.ReadFiles(data, lister.ReadDeletes(lister.DeleteManifests()));
}

RowSet IcebergSnapshot::DeletedRows(const DataFile& file) const {
  return files_->deletes.DeletedRows(*state_, layout_, file);
}

TableTotals IcebergSnapshot::Totals() const {
  return totals_.Get([&] {
    const std::optional<TableTotals> summarized = TotalsFromSummary();
    return summarized ? *summarized : FileLister(*this, FileFilter()).CountFiles();
  });
}

// Some writers keep their totals badly, so they count only where the manifest list agrees.
std::optional<TableTotals> IcebergSnapshot::TotalsFromSummary() const {
  if (!record_) return TableTotals{.rows = 0};
  TableTotals totals{.rows = 0};
  for (const ManifestFile& manifest : manifests()) {
    if (!manifest.counted || (manifest.holds_deletes && manifest.MayHaveLiveFiles())) return std::nullopt;
    totals.files = WrappingSum(totals.files, manifest.files.Live());
    totals.rows = WrappingSum(*totals.rows, manifest.rows.Live());
  }
  const Properties summary = record_->Summary();
  totals.bytes = IntegerProperty(summary, "total-files-size").value_or(-1);
  const bool agrees = totals.bytes >= totals.files && IntegerProperty(summary, "total-data-files") == totals.files &&
                      IntegerProperty(summary, "total-records") == totals.rows;
  return agrees ? std::optional(totals) : std::nullopt;
}

std::optional<Version> IcebergSnapshot::version() const { return record_ ? std::optional(record_->id) : std::nullopt; }

std::optional<int64_t> IcebergSnapshot::LastBatch(const std::string& app_id) const {
  const Batches batches = BatchesAt(*state_, record_);
  const auto found = batches.find(app_id);
  return found == batches.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace lakebed::iceberg
