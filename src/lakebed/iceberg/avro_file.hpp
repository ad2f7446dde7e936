#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/iceberg/avro_coding.hpp"
#include "lakebed/iceberg/compression.hpp"

namespace lakebed::iceberg {

inline constexpr int64_t kMaxAvroFileBytes = int64_t{1} << 30;

// Parses each distinct schema once: a table's thousands of manifests share a few. Safe to share between threads.
class AvroSchemaCache {
 public:
  std::shared_ptr<const AvroSchema> Get(std::string_view json, std::string_view path);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const AvroSchema>, std::less<>> schemas_;
};

// An Avro container file. Immutable, and safe to share between threads.
class AvroFile {
 public:
  // Checks the header and the framing of the blocks. Everything here throws kCorrupt with `path`.
  AvroFile(std::string bytes, std::string path, AvroSchemaCache& schemas);

  const std::string& path() const { return path_; }
  int64_t file_size() const { return file_size_; }
  int64_t record_count() const { return record_count_; }
  // From a manifest's header, for when no manifest list tells it.
  int32_t spec_id() const { return spec_id_; }
  size_t memory_size() const { return data_.capacity() + blocks_.size() * sizeof(Block); }

  // A large file has several parts, which can be read at the same time.
  size_t part_count() const { return part_ends_.size(); }

  // Calls `read(decoder, type)` for each record. What it decodes is valid during the call.
  template <typename Read>
  void ForEachRecord(size_t part, const Read& read) const {
    std::string expanded;
    for (size_t i = part == 0 ? 0 : part_ends_[part - 1]; i < part_ends_[part]; ++i) {
      AvroDecoder decoder(BlockBytes(blocks_[i], expanded), path_);
      for (int64_t left = blocks_[i].records; left > 0; --left) read(decoder, schema_->root());
      if (!decoder.rest().empty()) decoder.Fail("a block holds more than its records");
    }
  }

 private:
  struct Block {
    int64_t records = 0;
    size_t offset = 0;
    size_t size = 0;
  };

  void ReadHeader(AvroDecoder& decoder, AvroSchemaCache& schemas);
  void ReadBlocks(AvroDecoder& decoder);
  void ExpandIfSmall();
  std::string_view BlockBytes(const Block& block, std::string& expanded) const;

  std::string path_;
  std::string data_;
  int64_t file_size_ = 0;
  int64_t record_count_ = 0;
  int32_t spec_id_ = 0;
  Codec codec_ = Codec::kNone;
  std::shared_ptr<const AvroSchema> schema_;
  std::vector<Block> blocks_;
  std::vector<size_t> part_ends_;
};

// Builds an Avro container file in memory. It compresses only a file of several blocks: for less, that costs more time
// than it saves.
class AvroFileWriter {
 public:
  // Encode one record here, then call `EndRecord`.
  AvroEncoder& encoder() { return block_; }
  void EndRecord();

  // Of the blocks so far.
  size_t size() { return compressed_.bytes().size() + block_.bytes().size(); }
  std::string Finish(std::string_view schema_json, std::map<std::string, std::string> header);

 private:
  void FlushBlock(AvroEncoder& output, bool compress);

  AvroEncoder block_;
  int64_t block_records_ = 0;
  AvroEncoder compressed_;
};

}  // namespace lakebed::iceberg
