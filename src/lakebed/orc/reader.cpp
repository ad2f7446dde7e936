#include <algorithm>
#include <list>
#include <mutex>
#include <orc/OrcFile.hh>
#include <set>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/orc/decode.hpp"
#include "lakebed/orc/module.hpp"
#include "lakebed/orc/types.hpp"
#include "lakebed/parquet/live_rows.hpp"

namespace lakebed {
namespace {

// The library reads each part of each column by itself. A remote file up to this size is fetched at once instead.
constexpr int64_t kRemoteReadBytes = 4 << 20;
constexpr int64_t kLocalReadBytes = 256 << 10;

// The library's own pool gives null when memory runs out, and the library then writes there.
class CheckedPool : public orc::MemoryPool {
 public:
  char* malloc(uint64_t size) override {
    if (size > kLargestOrcBuffer) throw Error(ErrorKind::kCorrupt, "a few of its rows claim to hold ", size, " bytes");
    return new char[size];
  }
  void free(char* buffer) override { delete[] buffer; }
};

class OrcInput : public orc::InputStream {
 public:
  OrcInput(Storage& storage, std::string path, int64_t size)
      : storage_(storage), path_(std::move(path)), size_(size), is_remote_(storage.IsRemote(path_)) {
    if (size_ <= 0) {
      const std::optional<FileInfo> file = storage_.Stat(path_);
      size_ = file ? file->size : throw Error(ErrorKind::kCorrupt, "it does not exist");
    }
    if (is_remote_ && size_ <= kRemoteReadBytes) {
      whole_.resize(size_);
      storage_.ReadAt(path_, 0, whole_);
    }
  }

  uint64_t getLength() const override { return size_; }
  uint64_t getNaturalReadSize() const override { return is_remote_ ? kRemoteReadBytes : kLocalReadBytes; }
  const std::string& getName() const override { return path_; }

  void read(void* buffer, uint64_t length, uint64_t offset) override {
    if (offset > getLength() || length > getLength() - offset) throw Error(ErrorKind::kCorrupt, "it is too short");
    if (whole_.empty())
      return storage_.ReadAt(path_, static_cast<int64_t>(offset), {static_cast<char*>(buffer), length});
    whole_.copy(static_cast<char*>(buffer), length, offset);
  }

 private:
  Storage& storage_;
  const std::string path_;
  int64_t size_;
  const bool is_remote_;
  std::string whole_;
};

struct Stripe : duckdb::LocalTableFunctionState {
  std::unique_ptr<orc::RowReader> reader;
  std::unique_ptr<orc::ColumnVectorBatch> rows;
};

// Its row groups are ORC's stripes.
class OrcFile : public parquet::StoredFile {
 public:
  OrcFile(Storage& storage, const std::string& path, int64_t size)
      : reader_(orc::createReader(std::make_unique<OrcInput>(storage, path, size),
                                  orc::ReaderOptions().setMemoryPool(Pool()))) {
    if (reader_->getType().getKind() != orc::STRUCT) throw Error(ErrorKind::kCorrupt, "it has no named columns");
    columns_ = StoredColumnOf("", reader_->getType()).children;
    row_count_ = static_cast<int64_t>(reader_->getNumberOfRows());
  }

  bool AppliesFilters() const override { return false; }

  void Start(const duckdb::vector<duckdb::ColumnIndex>& columns, duckdb::TableFilterSet&, RowSet deleted) override {
    wanted_ = columns;
    for (const duckdb::ColumnIndex& column : columns) {
      if (!column.IsVirtualColumn()) included_.insert(column.GetPrimaryIndex());
    }
    live_rows_ = std::make_unique<parquet::LiveRows>(std::move(deleted), row_count_);
  }

  size_t RowGroups() const override { return reader_->getNumberOfStripes(); }

  bool Claim(Batch& batch) override {
    const std::lock_guard lock(mutex_);
    while (next_stripe_ < RowGroups()) {
      const auto place = reader_->getStripe(next_stripe_++);
      const uint64_t first = std::exchange(next_row_, next_row_ + place->getNumberOfRows());
      if (!live_rows_->AnyIn(first, place->getNumberOfRows())) continue;
      orc::RowReaderOptions options;
      options.include(std::list<uint64_t>(included_.begin(), included_.end()));
      // A stripe belongs to the range that it starts in.
      options.range(place->getOffset(), 1);
      auto stripe = duckdb::make_uniq<Stripe>();
      stripe->reader = reader_->createRowReader(options);
      stripe->rows = stripe->reader->createRowBatch(STANDARD_VECTOR_SIZE);
      batch = {.state = std::move(stripe), .is_parquet = false};
      return true;
    }
    return false;
  }

  duckdb::AsyncResult Fetch(Batch&) override { return duckdb::SourceResultType::HAVE_MORE_OUTPUT; }

  void Read(Batch& batch, duckdb::DataChunk& chunk) override {
    auto& stripe = batch.state->Cast<Stripe>();
    chunk.Reset();
    while (stripe.reader->next(*stripe.rows)) {
      const auto first = static_cast<int64_t>(stripe.reader->getRowNumber());
      const duckdb::idx_t count = stripe.rows->numElements;
      duckdb::SelectionVector selection;
      const duckdb::idx_t live = live_rows_->Filter(first, count, selection);
      if (live == 0) continue;
      Decode(dynamic_cast<orc::StructVectorBatch&>(*stripe.rows), first, chunk);
      if (live < count) chunk.Slice(selection, live);
      return;
    }
  }

 private:
  // A batch may outlive its file.
  static orc::MemoryPool& Pool() {
    static CheckedPool pool;
    return pool;
  }

  void Decode(const orc::StructVectorBatch& rows, int64_t first, duckdb::DataChunk& chunk) const {
    const duckdb::idx_t count = rows.numElements;
    for (size_t slot = 0; slot < wanted_.size(); ++slot) {
      if (wanted_[slot].IsVirtualColumn()) {
        auto positions = duckdb::FlatVector::Writer<int64_t>(chunk.data[slot], count);
        for (duckdb::idx_t row = 0; row < count; ++row) positions.WriteValue(first + static_cast<int64_t>(row));
      } else {
        const size_t field = std::distance(included_.begin(), included_.find(wanted_[slot].GetPrimaryIndex()));
        DecodeOrcColumn(*rows.fields.at(field), wanted_[slot], count, chunk.data[slot]);
      }
    }
    chunk.SetChildCardinality(count);
  }

  const std::unique_ptr<orc::Reader> reader_;
  duckdb::vector<duckdb::ColumnIndex> wanted_;
  // The positions of the columns that are read. The library gives them in this order.
  std::set<uint64_t> included_;
  std::unique_ptr<parquet::LiveRows> live_rows_;
  std::mutex mutex_;
  size_t next_stripe_ = 0;
  uint64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<parquet::StoredFile> OpenOrcFile(Storage& storage, const std::string& path, int64_t size) {
  return std::make_unique<OrcFile>(storage, path, size);
}

}  // namespace lakebed
