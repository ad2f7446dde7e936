#include "lakebed/sql/write/row_writer.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/parallel/task_scheduler.hpp"
#include "duckdb/storage/buffer_manager.hpp"
#include "lakebed/sql/write/partitioner.hpp"

namespace lakebed::sql {
namespace {

constexpr size_t kRowGroupRows = 122880;
constexpr size_t kMinBudget = size_t{4} << 20;
constexpr size_t kMaxBudget = size_t{64} << 20;
constexpr size_t kMinFanOut = 4;
constexpr size_t kMaxFanOut = 96;
// What a collection takes for each column before it holds a second row.
constexpr size_t kEmptyColumnBytes = size_t{32} << 10;

size_t CountFields(const Schema& schema) {
  size_t count = 0;
  schema.Visit([&](const Field&) { ++count; });
  return count;
}

Field ChangeTypeField() {
  Field field = Field::Of("_change_type", LogicalType::VARCHAR);
  // Above any id that a table gives out, and below the reserved ones.
  field.id = 2147483000;
  return field;
}

// Sorts a chunk's rows into groups, keeping their order.
class RowGroups {
 public:
  void Add(size_t group, duckdb::idx_t row) {
    if (last_ == nullptr || group != last_group_) {
      last_ = &rows_[group];
      last_group_ = group;
      if (last_->empty()) used_.push_back(group);
    }
    last_->push_back(static_cast<duckdb::sel_t>(row));
  }

  // Gives each group its rows of the chunk, and starts over.
  void Drain(duckdb::DataChunk& chunk, const std::function<void(size_t, duckdb::DataChunk&)>& visit) {
    for (const size_t group : used_) {
      std::vector<duckdb::sel_t>& rows = rows_[group];
      if (rows.size() == chunk.size()) {
        visit(group, chunk);
      } else {
        duckdb::DataChunk slice;
        slice.InitializeEmpty(chunk.GetTypes());
        slice.Slice(chunk, duckdb::SelectionVector(rows.data(), rows.size()), rows.size());
        visit(group, slice);
      }
      rows.clear();
    }
    used_.clear();
    last_ = nullptr;
  }

 private:
  std::unordered_map<size_t, std::vector<duckdb::sel_t>> rows_;
  std::vector<size_t> used_;
  std::vector<duckdb::sel_t>* last_ = nullptr;
  size_t last_group_ = 0;
};

}  // namespace

// One thread's rows. Partitions are taken in blocks of `fan_out_` consecutive numbers: those of one block are buffered
// into row groups, and the others are set aside in at most `fan_out_` piles, by one digit of their block's number.
class RowWriter::Buffers {
 public:
  Buffers(RowWriter& writer, std::optional<size_t> block, size_t depth) : writer_(writer), block_(block) {
    for (size_t level = 0; level < depth; ++level) digit_weight_ *= writer.fan_out_;
  }

  // `rows` has the stored columns.
  void Append(duckdb::DataChunk& rows, std::span<const uint64_t> partitions) {
    const size_t fan_out = writer_.fan_out_;
    bool sets_aside = false;
    for (size_t row = 0; row < partitions.size(); ++row) {
      if (!block_) block_ = partitions[row] / fan_out;
      if (partitions[row] - *block_ * fan_out < fan_out) {
        live_rows_.Add(partitions[row], row);
      } else {
        aside_rows_.Add(partitions[row] / fan_out / digit_weight_ % fan_out, row);
        sets_aside = true;
      }
    }
    live_rows_.Drain(rows, [&](size_t partition, duckdb::DataChunk& slice) { Buffer(partition, slice); });
    if (sets_aside) SetAside(rows, partitions);
  }

  void Buffer(size_t partition, duckdb::DataChunk& rows) {
    Live& live = live_[partition];
    if (!live.rows) {
      live.rows = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::BufferAllocator::Get(writer_.context_),
                                                                  writer_.stored_types_);
      live.state = std::make_unique<duckdb::ColumnDataAppendState>();
      live.rows->InitializeAppend(*live.state);
    }
    live.rows->Append(*live.state, rows);
    const size_t bytes = live.rows->AllocationSize();
    buffered_bytes_ += bytes - std::exchange(live.bytes, bytes);
    if (live.rows->Count() >= kRowGroupRows) {
      WriteOut(partition);
    } else if (buffered_bytes_ > writer_.budget_) {
      WriteOut(std::ranges::max_element(live_, {}, [](const auto& entry) { return entry.second.bytes; })->first);
    }
  }

  // Every partition that had rows, with those that are not written yet, if any.
  std::map<size_t, Collection> TakeRemainders() {
    std::map<size_t, Collection> remainders;
    for (auto& [partition, live] : live_) remainders[partition] = std::move(live.rows);
    live_.clear();
    return remainders;
  }

  // By pile. Their last column is the partition's number.
  std::map<size_t, Collection> TakeSetAside() { return std::exchange(piles_, {}); }

 private:
  struct Live {
    Collection rows;
    std::unique_ptr<duckdb::ColumnDataAppendState> state;
    size_t bytes = 0;
  };

  void WriteOut(size_t partition) {
    Live live = std::exchange(live_[partition], {});
    buffered_bytes_ -= live.bytes;
    live.state.reset();
    writer_.Write(partition, std::move(live.rows));
  }

  void SetAside(duckdb::DataChunk& rows, std::span<const uint64_t> partitions) {
    duckdb::DataChunk numbered;
    for (const duckdb::Vector& column : rows.data) numbered.data.push_back(duckdb::Vector::Ref(column));
    duckdb::Vector& numbers = numbered.data.emplace_back(LogicalType::UBIGINT);
    std::ranges::copy(partitions, duckdb::FlatVector::GetDataMutable<uint64_t>(numbers));
    duckdb::FlatVector::SetSize(numbers, partitions.size());
    aside_rows_.Drain(numbered, [&](size_t digit, duckdb::DataChunk& slice) {
      Collection& pile = piles_[digit];
      if (!pile) pile = duckdb::make_uniq<duckdb::ColumnDataCollection>(writer_.context_, slice.GetTypes());
      pile->Append(slice);
    });
  }

  RowWriter& writer_;
  // Unset: the first row's.
  std::optional<size_t> block_;
  size_t digit_weight_ = 1;
  std::map<size_t, Live> live_;
  size_t buffered_bytes_ = 0;
  std::map<size_t, Collection> piles_;
  RowGroups live_rows_;
  RowGroups aside_rows_;
};

class RowWriter::Sink : public RowSink {
 public:
  explicit Sink(RowWriter& writer) : writer_(writer), buffers_(writer, 0, 0) {
    stored_.InitializeEmpty(writer.stored_types_);
    const TableMetadata& metadata = writer.metadata_;
    if (!metadata.spec.fields.empty()) partitioner_.emplace(metadata.schema, metadata.spec.fields);
  }

  void Append(duckdb::DataChunk& rows) override {
    if (rows.size() == 0) return;
    stored_.ReferenceColumns(rows, writer_.stored_columns_);
    if (!partitioner_) return buffers_.Buffer(0, stored_);

    partitioner_->Compute(rows);
    partitions_.resize(rows.size());
    std::string_view previous;
    for (size_t row = 0; row < partitions_.size(); ++row) {
      const std::string_view key = partitioner_->KeyOf(row);
      partitions_[row] = row > 0 && key == previous ? partitions_[row - 1] : NumberOf(key, row);
      previous = key;
    }
    buffers_.Append(stored_, partitions_);
  }

  void Flush() override {
    const std::lock_guard lock(writer_.mutex_);
    for (auto& [digit, pile] : buffers_.TakeSetAside()) writer_.set_aside_[digit].push_back(std::move(pile));
    for (auto& [partition, rows] : buffers_.TakeRemainders()) {
      std::vector<Collection>& shared = writer_.remainders_[partition];
      if (rows) shared.push_back(std::move(rows));
    }
  }

 private:
  uint64_t NumberOf(std::string_view key, duckdb::idx_t row) {
    key_ = key;
    const auto [entry, is_new] = numbers_.try_emplace(key_);
    if (is_new) entry->second = writer_.files_->NumberOf(key, [&] { return partitioner_->ValuesOf(row); });
    return entry->second;
  }

  RowWriter& writer_;
  Buffers buffers_;
  std::optional<Partitioner> partitioner_;
  duckdb::DataChunk stored_;
  std::vector<uint64_t> partitions_;
  std::string key_;
  std::unordered_map<std::string, uint64_t> numbers_;
};

RowWriter::RowWriter(duckdb::ClientContext& context, Transaction& transaction, Extra extra,
                     std::optional<int64_t> target_file_size)
    : context_(context), runtime_(transaction.table().runtime), metadata_(transaction.view()->metadata()) {
  if (target_file_size) metadata_.rules.target_file_size = *target_file_size;
  std::vector<Field> fields = metadata_.schema.fields;
  if (extra == Extra::kChangeType) fields.push_back(ChangeTypeField());
  if (const auto& lineage = metadata_.rules.row_lineage; lineage && extra == Extra::kLineage) {
    fields.insert(fields.end(), {lineage->row_id, lineage->last_updated});
  }
  Schema stored;
  for (size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    const bool in_path = !metadata_.rules.partition_columns_in_files &&
                         std::ranges::count(metadata_.spec.fields, field.id, &PartitionField::source_id) > 0;
    if (in_path || field.type.id() == LogicalTypeId::SQLNULL) continue;
    stored_columns_.push_back(index);
    stored.fields.push_back(field);
  }
  stored_types_ = stored.Types();

  // Encoding a row group takes as much again, and the query needs memory too.
  const size_t threads = duckdb::TaskScheduler::GetScheduler(context).NumberOfThreads();
  const size_t share = duckdb::BufferManager::GetBufferManager(context).GetMaxMemory() / threads / 8;
  budget_ = std::clamp(share, kMinBudget, kMaxBudget);
  fan_out_ = std::clamp(budget_ / 2 / (CountFields(stored) * kEmptyColumnBytes + 1), kMinFanOut, kMaxFanOut);

  files_ =
      std::make_unique<PartitionFiles>(context, transaction, metadata_, std::move(stored), extra == Extra::kChangeType);
  if (metadata_.spec.fields.empty()) files_->NumberOf("", [] { return std::vector<Value>(); });
}

std::unique_ptr<RowSink> RowWriter::NewSink() { return std::make_unique<Sink>(*this); }

void RowWriter::Write(size_t partition, Collection rows) {
  context_.InterruptCheck();
  files_->WriteRowGroup(partition, std::move(rows));
}

void RowWriter::WriteSetAside(std::vector<Collection> piles, size_t depth) {
  Buffers buffers(*this, std::nullopt, depth);
  duckdb::DataChunk chunk;
  piles.front()->InitializeScanChunk(chunk);
  duckdb::DataChunk stored;
  stored.InitializeEmpty(stored_types_);
  for (Collection& pile : piles) {
    duckdb::ColumnDataScanState scan;
    pile->InitializeScan(scan);
    while (pile->Scan(scan, chunk)) {
      for (size_t column = 0; column < stored.ColumnCount(); ++column)
        stored.data[column].Reference(chunk.data[column]);
      buffers.Append(stored, {duckdb::FlatVector::GetData<uint64_t>(chunk.data.back()), chunk.size()});
    }
  }
  piles.clear();
  for (auto& [partition, rows] : buffers.TakeRemainders()) {
    if (rows) Write(partition, std::move(rows));
    files_->Close(partition);
  }
  for (auto& [digit, pile] : buffers.TakeSetAside()) {
    std::vector<Collection> next;
    next.push_back(std::move(pile));
    WriteSetAside(std::move(next), depth + 1);
  }
}

FileSet RowWriter::Finish() {
  // Small remainders of one partition make one row group. Large ones are encoded side by side.
  std::vector<std::pair<size_t, Collection>> row_groups;
  std::vector<size_t> partitions;
  for (auto& [partition, remainders] : remainders_) {
    partitions.push_back(partition);
    for (Collection& rows : remainders) {
      const bool joins = !row_groups.empty() && row_groups.back().first == partition &&
                         row_groups.back().second->Count() + rows->Count() <= kRowGroupRows / 4;
      if (joins) {
        row_groups.back().second->Combine(*rows);
      } else {
        row_groups.emplace_back(partition, std::move(rows));
      }
    }
  }
  runtime_.ParallelFor(row_groups.size(),
                       [&](size_t index) { Write(row_groups[index].first, std::move(row_groups[index].second)); });
  runtime_.ParallelFor(partitions.size(), [&](size_t index) { files_->Close(partitions[index]); });

  std::vector<std::vector<Collection>> piles;
  for (auto& [digit, pile] : set_aside_) piles.push_back(std::move(pile));
  runtime_.ParallelFor(piles.size(), [&](size_t index) { WriteSetAside(std::move(piles[index]), 1); });
  return files_->Take();
}

}  // namespace lakebed::sql
