#include "lakebed/parquet/writer.hpp"

#include <exception>
#include <mutex>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/parsed_data/copy_info.hpp"
#include "duckdb/storage/statistics/base_statistics.hpp"
#include "lakebed/parquet/engine.hpp"
#include "lakebed/parquet/file_kind.hpp"
#include "lakebed/parquet/file_system.hpp"
#include "lakebed/parquet/orc_files.hpp"
#include "lakebed/parquet/written_stats.hpp"

namespace lakebed::parquet {
namespace {

constexpr size_t kRowGroupRows = 122'880;
constexpr size_t kRowGroupBytes = 64 << 20;
// Trying a larger dictionary costs more time than the few columns that it would fit save in space.
constexpr int64_t kDictionaryEntries = 4096;

// Takes the bytes from DuckDB's writing threads. A small file is held back, and stored with one call by `Close`.
class WriterOutput : public OutputFile {
 public:
  WriterOutput(Storage& storage, std::string path) : storage_(storage), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    try {
      if (held_.size() + bytes.size() <= kHeldBytes) {
        held_ += bytes;
        return;
      }
      Flush();
      file_->Append(bytes);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  void Close() override {
    Flush();
    file_->Close();
  }

  // DuckDB passes a failure on as an exception of its own, which has lost the kind.
  template <typename Work>
  void KeepingFailure(Work work) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      std::rethrow_exception(failure_ ? failure_ : std::current_exception());
    }
  }

  const std::string& path() const { return path_; }

 private:
  static constexpr size_t kHeldBytes = 64 << 10;

  void Flush() {
    if (!file_) file_ = storage_.Create(path_);
    if (!held_.empty()) file_->Append(held_);
    held_.clear();
  }

  Storage& storage_;
  std::string path_;
  std::mutex mutex_;
  std::string held_;
  std::unique_ptr<OutputFile> file_;
  std::exception_ptr failure_;
};

// The name that DuckDB's writer gives the child.
std::string StoredName(const Field& parent, size_t child) {
  if (parent.type.id() == LogicalTypeId::STRUCT) return parent.children[child].FileName();
  if (parent.type.id() == LogicalTypeId::MAP) return child == 0 ? "key" : "value";
  return "element";
}

LogicalType WithFileNames(Field field) {
  const auto rename = [](auto& self, Field& parent) -> void {
    parent.name = parent.FileName();
    for (Field& child : parent.children) self(self, child);
  };
  rename(rename, field);
  field.RefreshType();
  return field.type;
}

// A field whose id is not part of the table is written without one.
void AddFieldIds(const std::string& name, const Field& field, duckdb::child_list_t<Value>& siblings) {
  duckdb::child_list_t<Value> ids;
  if (field.id >= 0) ids.emplace_back("__duckdb_field_id", Value::INTEGER(field.id));
  for (size_t i = 0; i < field.children.size(); ++i) AddFieldIds(StoredName(field, i), field.children[i], ids);
  if (!ids.empty()) siblings.emplace_back(duckdb::Identifier(name), Value::STRUCT(std::move(ids)));
}

// Keeps to version 1 encodings. Spark lacks one of the later ones, Iceberg before 1.11 lacks two, and DuckDB's delta
// encoding of integers that lie far apart is unreadable to Arrow.
void SetCopyOptions(const Schema& schema, const WriteOptions& options, bool remote, duckdb::CopyInfo& info) {
  // Snappy is quicker to read than zstd, whose smaller files pay off over a network.
  const char* best_codec = remote ? "zstd" : "snappy";
  const std::string codec = options.compression.empty() ? best_codec : duckdb::StringUtil::Lower(options.compression);
  info.options["compression"] = {Value(codec)};
  if (codec == "zstd") info.options["compression_level"] = {Value::BIGINT(1)};
  info.options["dictionary_size_limit"] = {Value::BIGINT(kDictionaryEntries)};
  // A reader holds one page of each column whole, and DuckDB's grow to 100 MB.
  info.options["data_page_size_limit"] = {Value::UBIGINT(1 << 20)};
  info.options["write_bloom_filter"] = {Value::BOOLEAN(false)};
  info.options["geoparquet_version"] = {Value("V2")};

  duckdb::child_list_t<Value> ids;
  duckdb::child_list_t<Value> unshredded;
  for (const Field& field : schema.fields) {
    if (options.field_ids) AddFieldIds(field.FileName(), field, ids);
    // Shredding is a table feature of its own.
    if (field.type.id() == LogicalTypeId::VARIANT) unshredded.emplace_back(field.FileName(), Value("NULL"));
  }
  if (!ids.empty()) info.options["field_ids"] = {Value::STRUCT(std::move(ids))};
  if (!unshredded.empty()) info.options["shredding"] = {Value::STRUCT(std::move(unshredded))};
}

// The writer marks a column as required when its statistics rule out NULL.
void MarkRequired(const duckdb::CopyFunction& function, duckdb::ClientContext& context, const Schema& schema,
                  duckdb::FunctionData& bind_data) {
  auto not_null = duckdb::BaseStatistics::CreateUnknown(LogicalType::BOOLEAN);
  not_null.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  duckdb::vector<duckdb::optional_ptr<duckdb::BaseStatistics>> columns;
  for (const Field& field : schema.fields) {
    columns.emplace_back(field.required && !field.type.IsNested() ? &not_null : nullptr);
  }
  duckdb::CopyToPropagateStatsInput input{context, bind_data, columns};
  function.copy_to_propagate_statistics(input);
}

}  // namespace

std::unique_ptr<DataWriter> NewDataWriter(Runtime& runtime, std::string path, const Schema& schema,
                                          const WriteOptions& options, duckdb::ClientContext& context) {
  if (path.ends_with(kOrcEnding)) return LoadOrcFiles().create(runtime.storage(), path, schema, options.compression);
  return std::make_unique<FileWriter>(runtime, std::move(path), schema, options, &context);
}

struct FileWriter::State {
  State(Runtime& runtime, std::string path, Schema file_schema, duckdb::ClientContext* statement)
      : own_context(statement == nullptr ? NewContext(runtime) : nullptr),
        context(statement == nullptr ? *own_context : *statement),
        function(WriteFunction(runtime.database())),
        schema(std::move(file_schema)),
        output(runtime.storage(), std::move(path)) {}

  duckdb::shared_ptr<duckdb::ClientContext> own_context;
  duckdb::ClientContext& context;
  const duckdb::CopyFunction& function;
  Schema schema;
  WriterOutput output;
  duckdb::CopyFunctionFileStatistics written;
  duckdb::unique_ptr<duckdb::FunctionData> bind_data;
  duckdb::unique_ptr<duckdb::GlobalFunctionData> file;
  duckdb::unique_ptr<duckdb::ColumnDataCollection> buffered;
};

FileWriter::FileWriter(Runtime& runtime, std::string path, const Schema& schema, const WriteOptions& options,
                       duckdb::ClientContext* context)
    : state_(std::make_unique<State>(runtime, std::move(path), schema, context)) {
  State& state = *state_;
  duckdb::vector<duckdb::Identifier> names;
  duckdb::vector<LogicalType> types;
  for (const Field& field : schema.fields) {
    names.emplace_back(field.FileName());
    types.push_back(field.children.empty() ? field.type : WithFileNames(field));
  }
  duckdb::CopyInfo info;
  SetCopyOptions(schema, options, runtime.storage().IsRemote(state.output.path()), info);
  duckdb::CopyFunctionBindInput input(info);
  state.bind_data = state.function.copy_to_bind(state.context, input, names, types);
  MarkRequired(state.function, state.context, schema, *state.bind_data);
  OpenAsOutput(state.output, [&](const std::string& target) {
    state.file = state.function.copy_to_initialize_global(state.context, *state.bind_data, target);
  });
  state.function.copy_to_get_written_statistics(state.context, *state.bind_data, *state.file, state.written);
}

FileWriter::~FileWriter() = default;

void FileWriter::Append(duckdb::DataChunk& rows) {
  auto& buffered = state_->buffered;
  if (!buffered) buffered = duckdb::make_uniq<duckdb::ColumnDataCollection>(state_->context, state_->schema.Types());
  buffered->Append(rows);
  if (buffered->Count() >= kRowGroupRows || buffered->SizeInBytes() >= kRowGroupBytes) {
    WriteRowGroup(std::move(buffered));
  }
}

void FileWriter::WriteRowGroup(duckdb::unique_ptr<duckdb::ColumnDataCollection> rows) {
  if (rows->Count() == 0) return;
  State& state = *state_;
  const auto encoded = state.function.prepare_batch(state.context, *state.bind_data, *state.file, std::move(rows));
  state.output.KeepingFailure(
      [&] { state.function.flush_batch(state.context, *state.bind_data, *state.file, *encoded); });
}

int64_t FileWriter::size() const {
  const bool finished = state_->written.file_size_bytes > 0;
  return static_cast<int64_t>(finished ? state_->written.file_size_bytes
                                       : state_->function.file_size_bytes(*state_->file));
}

DataFile FileWriter::Finish() {
  State& state = *state_;
  if (state.buffered) WriteRowGroup(std::move(state.buffered));
  state.output.KeepingFailure([&] { state.function.copy_to_finalize(state.context, *state.bind_data, *state.file); });
  state.output.Close();

  DataFile file;
  file.path = state.output.path();
  file.size = size();
  file.row_count = static_cast<int64_t>(state.written.row_count);
  file.stats = TypedStats(state.schema, state.written);
  return file;
}

}  // namespace lakebed::parquet
