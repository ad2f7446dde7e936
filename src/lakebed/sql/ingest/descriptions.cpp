#include "lakebed/sql/ingest/descriptions.hpp"

#include <type_traits>
#include <utility>
#include <vector>

#include "duckdb/common/serializer/binary_deserializer.hpp"
#include "duckdb/common/serializer/binary_serializer.hpp"
#include "duckdb/common/serializer/memory_stream.hpp"
#include "lakebed/model/bitmap_codec.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/release.hpp"
#include "lakebed/model/type_fit.hpp"

namespace lakebed::sql {
namespace {

// Writes values or reads them back, so that each type lists its fields once, in `Fields`.
class Archive {
 public:
  explicit Archive(duckdb::Serializer& output) : output_(&output) {}
  explicit Archive(duckdb::Deserializer& input) : input_(&input) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (Transfer(values), ...);
  }

 private:
  void Fields(Field& field) {
    if (++depth_ > kMaxNesting + 1) throw duckdb::SerializationException("it nests too deep");
    (*this)(field.id, field.name, field.type, field.required, field.children, field.physical_name, field.mapped_names,
            field.initial_default);
    --depth_;
  }
  void Fields(PartitionField& field) {
    (*this)(field.source_id, field.id, field.name, field.transform.kind, field.transform.parameter);
  }
  void Fields(PartitionSpec& spec) { (*this)(spec.id, spec.fields); }
  void Fields(TableMetadata& table) { (*this)(table.schema.fields, table.schema.matching, table.specs, table.spec); }
  void Fields(ColumnStats& stats) {
    (*this)(stats.lower, stats.upper, stats.null_count, stats.nan_count, stats.value_count);
  }
  void Fields(std::pair<FieldId, ColumnStats>& entry) { (*this)(entry.first, entry.second); }
  void Fields(DataFile& file) {
    std::vector<std::pair<FieldId, ColumnStats>> stats(file.stats.begin(), file.stats.end());
    (*this)(file.path, file.size, file.row_count, file.spec_id, file.partition, stats);
    file.stats = {stats.begin(), stats.end()};
  }
  void Fields(FileToScan& scanned) {
    std::string deleted = scanned.deleted.isEmpty() ? "" : EncodeFramedBitmap(scanned.deleted);
    (*this)(scanned.file, deleted);
    if (input_ != nullptr && !deleted.empty()) scanned.deleted = DecodeFramedBitmap(deleted, scanned.file.path);
  }
  void Fields(WrittenFiles& files) { (*this)(files.layout, files.data_files, files.change_files); }

  template <typename Item>
  void Fields(std::vector<Item>& items) {
    uint64_t count = items.size();
    Transfer(count);
    for (size_t index = 0; index < count; ++index) Transfer(input_ != nullptr ? items.emplace_back() : items[index]);
  }
  void Fields(std::optional<int64_t>& number) {
    bool is_known = number.has_value();
    Transfer(is_known);
    if (is_known) Transfer(input_ != nullptr ? number.emplace() : *number);
  }

  template <typename Type>
  void Transfer(Type& value) {
    constexpr duckdb::field_id_t kField = 1;
    if constexpr (std::is_enum_v<Type>) {
      auto number = static_cast<uint8_t>(value);
      Transfer(number);
      value = static_cast<Type>(number);
    } else if constexpr (requires { Fields(value); }) {
      Fields(value);
    } else if (input_ != nullptr) {
      value = input_->ReadProperty<Type>(kField, "");
    } else {
      output_->WriteProperty(kField, "", value);
    }
  }

  duckdb::Serializer* output_ = nullptr;
  duckdb::Deserializer* input_ = nullptr;
  size_t depth_ = 0;
};

template <typename Object>
std::string Pack(Object object) {
  duckdb::MemoryStream bytes;
  duckdb::SerializationOptions options;
  options.storage_compatibility = duckdb::StorageCompatibility::Latest();
  duckdb::BinarySerializer output(bytes, options);
  std::string release(kRelease);
  output.Begin();
  Archive{output}(release, object);
  output.End();
  return {reinterpret_cast<const char*>(bytes.GetData()), bytes.GetPosition()};
}

template <typename Object>
Object Unpack(std::string description) {
  duckdb::MemoryStream bytes(reinterpret_cast<duckdb::data_ptr_t>(description.data()), description.size());
  duckdb::BinaryDeserializer input(bytes);
  Archive archive(input);
  Object object;
  try {
    std::string release;
    input.Begin();
    archive(release);
    if (release != kRelease) throw duckdb::SerializationException("it comes from another release");
    archive(object);
    input.End();
  } catch (const std::exception& exception) {
    throw Error(ErrorKind::kInvalidInput, "A description of files cannot be read (", MessageOf(exception),
                "). Every machine needs Lakebed ", kRelease, ".");
  }
  return object;
}

}  // namespace

std::string DescribeLayout(const TableMetadata& metadata) { return Pack(metadata); }

TableMetadata ReadLayout(const std::string& description) { return Unpack<TableMetadata>(description); }

std::string DescribeFileToScan(FileToScan file) {
  file.file.stats.clear();
  return Pack(std::move(file));
}

FileToScan ReadFileToScan(const std::string& description) { return Unpack<FileToScan>(description); }

std::string DescribeWrittenFiles(WrittenFiles files) { return Pack(std::move(files)); }

WrittenFiles ReadWrittenFiles(const std::string& description) { return Unpack<WrittenFiles>(description); }

}  // namespace lakebed::sql
