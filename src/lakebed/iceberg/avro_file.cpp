#include "lakebed/iceberg/avro_file.hpp"

#include <charconv>
#include <utility>

#include "lakebed/iceberg/damage.hpp"
#include "lakebed/model/json.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::string_view kAvroMagic = "Obj\x01";
// Any 16 bytes will do: nobody splits a manifest by searching for them.
constexpr std::string_view kSyncMarker = "\x9E\x1C\xD4\x07lakebed\xF3\x5B\xA8\x02\xE6";
static_assert(kSyncMarker.size() == 16);
constexpr size_t kAvroBlockBytes = size_t{64} << 10;
constexpr size_t kAvroPartBytes = size_t{256} << 10;
constexpr size_t kMaxExpandedFileBytes = size_t{1} << 20;
constexpr size_t kMaxCachedAvroSchemas = 64;

Codec AvroCodec(std::string_view name, std::string_view path) {
  if (name == "null") return Codec::kNone;
  if (name == "deflate") return Codec::kDeflate;
  if (name == "snappy") return Codec::kSnappy;
  if (name == "zstandard") return Codec::kZstd;
  throw Error(ErrorKind::kUnsupported, path, " is compressed with ", JsonQuote(name.substr(0, 40)),
              ". Lakebed reads the Avro codecs that Iceberg defines: deflate, snappy and zstandard.");
}

}  // namespace

std::shared_ptr<const AvroSchema> AvroSchemaCache::Get(std::string_view json, std::string_view path) {
  const std::lock_guard lock(mutex_);
  if (const auto found = schemas_.find(json); found != schemas_.end()) return found->second;
  if (schemas_.size() >= kMaxCachedAvroSchemas) schemas_.clear();
  return schemas_.emplace(json, std::make_shared<AvroSchema>(json, path)).first->second;
}

AvroFile::AvroFile(std::string bytes, std::string path, AvroSchemaCache& schemas)
    : path_(std::move(path)), data_(std::move(bytes)), file_size_(static_cast<int64_t>(data_.size())) {
  AvroDecoder decoder(data_, path_);
  ReadHeader(decoder, schemas);
  ReadBlocks(decoder);
  ExpandIfSmall();
  size_t part_size = 0;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    part_size += blocks_[i].size;
    if (part_size >= kAvroPartBytes || i + 1 == blocks_.size()) {
      part_ends_.push_back(i + 1);
      part_size = 0;
    }
  }
}

void AvroFile::ReadHeader(AvroDecoder& decoder, AvroSchemaCache& schemas) {
  if (decoder.Fixed(kAvroMagic.size()) != kAvroMagic) decoder.Fail("it is not an Avro file");
  std::string_view schema_json;
  std::string_view codec_name = "null";
  decoder.Repeat([&] {
    const std::string_view key = decoder.Bytes();
    const std::string_view value = decoder.Bytes();
    if (key == "avro.schema") schema_json = value;
    if (key == "avro.codec") codec_name = value;
    if (key == "partition-spec-id") std::from_chars(value.data(), value.data() + value.size(), spec_id_);
  });
  schema_ = schemas.Get(schema_json, path_);
  codec_ = AvroCodec(codec_name, path_);
}

void AvroFile::ReadBlocks(AvroDecoder& decoder) {
  const std::string_view marker = decoder.Fixed(kSyncMarker.size());
  while (!decoder.rest().empty()) {
    const int64_t records = decoder.Long();
    const std::string_view bytes = decoder.Bytes();
    if (records < 0 || decoder.Fixed(marker.size()) != marker) decoder.Fail("a block does not end where it should");
    blocks_.push_back({records, static_cast<size_t>(bytes.data() - data_.data()), bytes.size()});
    if (__builtin_add_overflow(record_count_, records, &record_count_)) decoder.Fail("it claims too many records");
  }
}

// A small file is mostly header, and is read again by every query. It keeps its records alone, uncompressed.
void AvroFile::ExpandIfSmall() {
  if (data_.size() > kAvroPartBytes / 2) return;
  std::string records;
  std::string expanded;
  std::vector<Block> blocks;
  for (const Block& block : blocks_) {
    const std::string_view bytes = BlockBytes(block, expanded);
    if (records.size() + bytes.size() > kMaxExpandedFileBytes) return;
    blocks.push_back({block.records, records.size(), bytes.size()});
    records += bytes;
  }
  data_.swap(records);
  blocks_ = std::move(blocks);
  codec_ = Codec::kNone;
}

std::string_view AvroFile::BlockBytes(const Block& block, std::string& expanded) const {
  const std::string_view stored = std::string_view(data_).substr(block.offset, block.size);
  if (codec_ == Codec::kNone) return stored;
  expanded = Decompress(codec_, stored, path_);
  return expanded;
}

void AvroFileWriter::EndRecord() {
  ++block_records_;
  if (block_.bytes().size() >= kAvroBlockBytes) FlushBlock(compressed_, true);
}

void AvroFileWriter::FlushBlock(AvroEncoder& output, bool compress) {
  if (block_records_ == 0) return;
  output.Long(std::exchange(block_records_, 0));
  if (compress) block_.bytes() = Deflate(block_.bytes());
  output.Bytes(block_.bytes());
  output.Raw(kSyncMarker);
  block_.bytes().clear();
}

std::string AvroFileWriter::Finish(std::string_view schema_json, std::map<std::string, std::string> header) {
  const bool compress = !compressed_.bytes().empty();
  header["avro.codec"] = compress ? "deflate" : "null";
  header["avro.schema"] = schema_json;
  AvroEncoder file;
  file.Raw(kAvroMagic);
  file.Long(static_cast<int64_t>(header.size()));
  for (const auto& [key, value] : header) {
    file.Bytes(key);
    file.Bytes(value);
  }
  file.Long(0);
  file.Raw(kSyncMarker);
  file.Raw(compressed_.bytes());
  FlushBlock(file, compress);
  return std::move(file.bytes());
}

}  // namespace lakebed::iceberg
