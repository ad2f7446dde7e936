#include "lakebed/sql/write/table_edit.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "lakebed/model/error.hpp"
#include "lakebed/model/row_selection.hpp"
#include "lakebed/parquet/reader.hpp"

namespace lakebed::sql {
namespace {

// Below this a rewrite saves readers nothing.
constexpr int64_t kRowsWorthRewriting = 10000;

// When four fifths of a file are gone, every reader would pay for skipping them.
bool IsMostlyGone(int64_t rows, int64_t deleted) { return rows >= kRowsWorthRewriting && deleted >= rows / 5 * 4; }

std::shared_ptr<ScanSource> SourceOf(Transaction& transaction, std::shared_ptr<RowSelection> rows) {
  return std::make_shared<ScanSource>(transaction.table().runtime, transaction.table().name, std::move(rows));
}

}  // namespace

class TableEdit::Sink : public RowSink {
 public:
  Sink(TableEdit& edit, Incoming kind) : edit_(edit), kind_(kind), enforcer_(edit.rules_) {}

  void Append(duckdb::DataChunk& rows) override {
    enforcer_.Apply(rows, kind_ == Incoming::kInserted ? RowOrigin::kNew : RowOrigin::kExisting);
    if (!writer_) writer_ = edit_.WriterFor(kind_).NewSink();
    writer_->Append(rows);
    if (kind_ != Incoming::kUpdated) edit_.inserted_rows_ += static_cast<int64_t>(rows.size());
  }

  void Flush() override {
    if (writer_) writer_->Flush();
  }

 private:
  TableEdit& edit_;
  Incoming kind_;
  RowRules::Enforcer enforcer_;
  std::unique_ptr<RowSink> writer_;
};

TableEdit::TableEdit(duckdb::ClientContext& context, Transaction& transaction, std::shared_ptr<ScanSource> target,
                     WriteMode mode, bool alone)
    : context_(context),
      transaction_(transaction),
      view_(transaction.view()),
      target_(std::move(target)),
      mode_(mode),
      alone_(alone),
      rules_(context, view_->metadata()) {}

InnerQuery& TableEdit::Inner() { return inner_ ? *inner_ : inner_.emplace(context_); }

RowWriter& TableEdit::WriterFor(Incoming kind) {
  // Updated rows need files of their own only if those differ in their columns or in what the change feed says.
  const TableRules& rules = metadata().rules;
  const bool apart = kind == Incoming::kUpdated && (rules.row_lineage || rules.change_feed);
  const std::lock_guard lock(mutex_);
  std::optional<RowWriter>& writer = apart ? update_writer_ : insert_writer_;
  return writer
             ? *writer
             : writer.emplace(context_, transaction_, apart ? RowWriter::Extra::kLineage : RowWriter::Extra::kNothing);
}

std::unique_ptr<RowSink> TableEdit::NewSink(Incoming kind) { return std::make_unique<Sink>(*this, kind); }

TableEdit::Touched& TableEdit::TouchedFile(const DataFile& file) {
  const auto [entry, is_new] = touched_.try_emplace(file.path);
  if (is_new) entry->second.file = file;
  return entry->second;
}

duckdb::idx_t TableEdit::Claim(const duckdb::Vector& files, const duckdb::Vector& positions, duckdb::idx_t count,
                               Fate fate, duckdb::SelectionVector* fresh) {
  const auto numbers = files.Values<uint64_t>();
  const auto rows = positions.Values<int64_t>();
  const std::lock_guard lock(mutex_);
  duckdb::idx_t fresh_count = 0;
  std::vector<uint64_t> run;
  for (duckdb::idx_t start = 0; start < count; start += run.size()) {
    const uint64_t number = numbers.GetValueUnsafe(start);
    run.clear();
    for (duckdb::idx_t row = start; row < count && numbers.GetValueUnsafe(row) == number; ++row) {
      run.push_back(static_cast<uint64_t>(rows.GetValueUnsafe(row)));
    }
    Touched*& touched = numbered_[number];
    if (touched == nullptr) touched = &TouchedFile(target_->File(number));
    RowSet& claimed = fate == Fate::kDeleted ? touched->deleted : touched->updated;
    const RowSet& other = fate == Fate::kDeleted ? touched->updated : touched->deleted;
    if (fresh == nullptr) {
      claimed.addMany(run.size(), run.data());
      continue;
    }
    for (size_t index = 0; index < run.size(); ++index) {
      if (!other.contains(run[index]) && claimed.addChecked(run[index])) fresh->set_index(fresh_count++, start + index);
    }
  }
  return fresh != nullptr ? fresh_count : count;
}

void TableEdit::DeleteSelected(InnerQuery& query, const std::string& sql) {
  query.Run(sql,
            [&](duckdb::DataChunk& rows) { Claim(rows.data[0], rows.data[1], rows.size(), Fate::kDeleted, nullptr); });
}

void TableEdit::DeleteFile(const DataFile& file) { TouchedFile(file).whole = true; }

void TableEdit::DeleteRows(const DataFile& file, const RowSet& rows) {
  if (!rows.isEmpty()) TouchedFile(file).deleted |= rows;
}

int64_t TableEdit::CountRows(const DataFile& file) const {
  return file.row_count ? *file.row_count
                        : parquet::Summarize(transaction_.table().runtime, file.path, file.size).row_count;
}

const FileSet& TableEdit::FinishInserts() {
  return inserted_files_ ? *inserted_files_
                         : inserted_files_.emplace(insert_writer_ ? insert_writer_->Finish() : FileSet());
}

std::shared_ptr<ScanSource> TableEdit::Claimed(Fate fate) {
  auto rows = std::make_shared<RowSelection>(metadata());
  for (const auto& [path, touched] : touched_) {
    if (!touched.whole) {
      DataFile file = touched.file;
      file.row_count = CountRows(file);
      rows->AddOnly(std::move(file), fate == Fate::kDeleted ? touched.deleted : touched.updated);
    } else if (fate == Fate::kDeleted) {
      rows->AddFrom(touched.file, view_);
    }
  }
  return SourceOf(transaction_, std::move(rows));
}

void TableEdit::WriteChangeFeed(const FileSet& inserted, const FileSet& updated) {
  const auto whole_files = [&](const FileSet& files) {
    auto rows = std::make_shared<RowSelection>(metadata());
    for (const DataFile& file : files) rows->AddAllBut(file, {});
    return SourceOf(transaction_, std::move(rows));
  };
  const std::vector<std::pair<const char*, std::shared_ptr<ScanSource>>> parts = {
      {"delete", Claimed(Fate::kDeleted)},
      {"update_preimage", Claimed(Fate::kUpdated)},
      {"update_postimage", whole_files(updated)},
      {"insert", whole_files(inserted)}};
  RowWriter writer(context_, transaction_, RowWriter::Extra::kChangeType);
  for (const auto& [change_type, source] : parts) {
    if (source->view()->Totals().files == 0) continue;
    Inner().RunInParallel(Concat("SELECT *, '", change_type, "' FROM ", ScanSql(source)),
                          [&] { return writer.NewSink(); });
  }
  transaction_.AddChangeFiles(writer.Finish());
}

int64_t TableEdit::RemoveClaimedRows() {
  std::vector<Touched*> files;
  for (auto& [path, touched] : touched_) files.push_back(&touched);
  std::vector<RowSet> gone(files.size());
  transaction_.table().runtime.ParallelFor(files.size(), [&](size_t index) {
    Touched& touched = *files[index];
    if (touched.whole) return;
    touched.file.row_count = CountRows(touched.file);
    gone[index] = view_->DeletedRows(touched.file) | touched.deleted | touched.updated;
  });

  FileSet removed;
  auto survivors = std::make_shared<RowSelection>(metadata());
  int64_t copied = 0;
  for (size_t index = 0; index < files.size(); ++index) {
    const Touched& touched = *files[index];
    const int64_t rows = touched.file.row_count.value_or(0);
    const auto deleted = static_cast<int64_t>(gone[index].cardinality());
    if (!touched.whole && deleted < rows) {
      if (mode_ == WriteMode::kMergeOnRead && !IsMostlyGone(rows, deleted)) {
        transaction_.DeleteRows(touched.file, touched.deleted | touched.updated);
        continue;
      }
      survivors->AddAllBut(touched.file, std::move(gone[index]));
      copied += rows - deleted;
    }
    removed.push_back(touched.file);
  }
  if (!survivors->empty()) transaction_.AddFiles(CopyRows(Inner(), transaction_, std::move(survivors)));
  if (!removed.empty()) transaction_.RemoveFiles(std::move(removed));
  return copied;
}

RowCounts TableEdit::Apply() {
  RowCounts counts;
  counts.inserted = inserted_rows_;
  bool only_whole_files = true;
  for (const auto& [path, touched] : touched_) {
    only_whole_files = only_whole_files && touched.whole;
    if (!touched.whole) {
      counts.deleted += static_cast<int64_t>(touched.deleted.cardinality());
      counts.updated += static_cast<int64_t>(touched.updated.cardinality());
    } else if (const auto live = touched.file.LiveRows()) {
      counts.deleted += *live;
    } else {
      counts.deleted += CountRows(touched.file) - static_cast<int64_t>(view_->DeletedRows(touched.file).cardinality());
    }
  }

  FileSet added = FinishInserts();
  const FileSet updated = update_writer_ ? update_writer_->Finish() : FileSet();
  if (counts.Total() == 0) return counts;
  if (metadata().rules.change_feed && !(alone_ && only_whole_files)) WriteChangeFeed(added, updated);
  counts.copied = RemoveClaimedRows();
  added.insert(added.end(), updated.begin(), updated.end());
  if (!added.empty()) transaction_.AddFiles(std::move(added));
  rules_.Finish(transaction_);
  return counts;
}

}  // namespace lakebed::sql
