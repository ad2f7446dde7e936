#include "lakebed/sql/write/partition_files.hpp"

#include <utility>

namespace lakebed::sql {

PartitionFiles::PartitionFiles(duckdb::ClientContext& context, Transaction& transaction, const TableMetadata& metadata,
                               Schema schema, bool change_feed)
    : context_(context),
      transaction_(transaction),
      schema_(std::move(schema)),
      spec_id_(metadata.spec.id),
      target_size_(metadata.rules.target_file_size),
      change_feed_(change_feed) {
  options_.field_ids = metadata.rules.field_ids_in_files;
  options_.compression = metadata.rules.compression;
}

size_t PartitionFiles::NumberOf(std::string_view key, const std::function<std::vector<Value>()>& values) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = numbers_.try_emplace(std::string(key), partitions_.size());
  if (is_new) partitions_.emplace_back().values = values();
  return entry->second;
}

PartitionFiles::Partition& PartitionFiles::At(size_t number) {
  const std::lock_guard lock(mutex_);
  return partitions_[number];
}

void PartitionFiles::WriteRowGroup(size_t partition_number, duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) {
  Partition& partition = At(partition_number);
  std::unique_lock lock(partition.mutex);
  if (!partition.file) {
    auto writer =
        parquet::NewDataWriter(transaction_.table().runtime, transaction_.NewFilePath(partition.values, change_feed_),
                               schema_, options_, context_);
    partition.file = std::make_shared<OpenFile>(OpenFile{std::move(writer)});
  }
  const std::shared_ptr<OpenFile> file = partition.file;
  ++file->writing_threads;
  lock.unlock();

  file->writer->WriteRowGroup(std::move(rows));

  lock.lock();
  if (partition.file == file && file->writer->size() >= target_size_) partition.file = nullptr;
  // A full file is finished by the last thread to leave it.
  const bool is_last = --file->writing_threads == 0 && partition.file != file;
  lock.unlock();
  if (is_last) Finish(partition, *file);
}

void PartitionFiles::Close(size_t partition_number) {
  Partition& partition = At(partition_number);
  if (const auto file = std::exchange(partition.file, nullptr)) Finish(partition, *file);
}

void PartitionFiles::Finish(const Partition& partition, OpenFile& file) {
  DataFile finished = file.writer->Finish();
  finished.spec_id = spec_id_;
  finished.partition = partition.values;
  const std::lock_guard lock(mutex_);
  finished_.push_back(std::move(finished));
}

}  // namespace lakebed::sql
