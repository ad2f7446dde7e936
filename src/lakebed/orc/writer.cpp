#include <atomic>
#include <map>
#include <mutex>
#include <orc/OrcFile.hh>
#include <utility>

#include "lakebed/orc/encode.hpp"
#include "lakebed/orc/measure.hpp"
#include "lakebed/orc/module.hpp"
#include "lakebed/orc/types.hpp"

namespace lakebed {
namespace {

// A stripe is what an open file holds in memory, and what one thread reads.
constexpr uint64_t kStripeBytes = 16 << 20;
constexpr uint64_t kOrcWriteBytes = 256 << 10;
// Java's default. That of this library never makes a dictionary.
constexpr double kMostDistinctShare = 0.8;

class OrcOutput : public orc::OutputStream {
 public:
  OrcOutput(Storage& storage, std::string path) : path_(std::move(path)), file_(storage.Create(path_)) {}

  uint64_t getLength() const override { return size_; }
  uint64_t getNaturalWriteSize() const override { return kOrcWriteBytes; }
  const std::string& getName() const override { return path_; }
  void close() override { file_->Close(); }

  void write(const void* bytes, size_t length) override {
    file_->Append({static_cast<const char*>(bytes), length});
    size_ += length;
  }

 private:
  const std::string path_;
  const std::unique_ptr<OutputFile> file_;
  std::atomic<uint64_t> size_ = 0;
};

orc::WriterOptions OrcOptions(const std::string& compression) {
  const std::map<std::string, orc::CompressionKind> codecs = {{"none", orc::CompressionKind_NONE},
                                                              {"zstd", orc::CompressionKind_ZSTD},
                                                              {"snappy", orc::CompressionKind_SNAPPY},
                                                              {"lz4", orc::CompressionKind_LZ4}};
  const auto codec = codecs.find(compression);
  orc::WriterOptions options;
  options.setCompression(codec == codecs.end() ? orc::CompressionKind_ZLIB : codec->second);
  options.setStripeSize(kStripeBytes).setDictionaryKeySizeThreshold(kMostDistinctShare);
  return options;
}

class OrcWriter : public parquet::DataWriter {
 public:
  OrcWriter(Storage& storage, const std::string& path, Schema schema, const std::string& compression)
      : schema_(std::move(schema)),
        type_(OrcTypeOf(schema_)),
        output_(storage, path),
        writer_(orc::createWriter(*type_, &output_, OrcOptions(compression))) {}

  void WriteRowGroup(duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) override {
    const std::lock_guard lock(mutex_);
    const auto batch = writer_->createRowBatch(STANDARD_VECTOR_SIZE);
    for (duckdb::DataChunk& chunk : rows->Chunks()) {
      chunk.Flatten();
      const OrcEncoder encoded(schema_, chunk, *batch);
      writer_->add(*batch);
      MeasureColumns(schema_.fields, chunk.data, chunk.size(), stats_);
      row_count_ += static_cast<int64_t>(chunk.size());
    }
  }

  int64_t size() const override { return static_cast<int64_t>(output_.getLength()); }

  DataFile Finish() override {
    writer_->close();
    return {.path = output_.getName(), .size = size(), .row_count = row_count_, .stats = std::move(stats_)};
  }

 private:
  const Schema schema_;
  const std::unique_ptr<orc::Type> type_;
  OrcOutput output_;
  const std::unique_ptr<orc::Writer> writer_;
  std::mutex mutex_;
  int64_t row_count_ = 0;
  FileStats stats_;
};

}  // namespace

std::unique_ptr<parquet::DataWriter> CreateOrcFile(Storage& storage, const std::string& path, const Schema& schema,
                                                   const std::string& compression) {
  return std::make_unique<OrcWriter>(storage, path, schema, compression);
}

}  // namespace lakebed
