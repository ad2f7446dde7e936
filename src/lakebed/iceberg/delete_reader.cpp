#include "lakebed/iceberg/delete_reader.hpp"

#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/parquet/reader.hpp"

namespace lakebed::iceberg {
namespace {

constexpr size_t kRowCacheBytes = size_t{64} << 20;
constexpr size_t kKeyCacheBytes = size_t{128} << 20;

Field DeleteColumn(FieldId id, const char* name, const LogicalType& type) {
  Field field = Field::Of(name, type);
  field.id = id;
  field.required = true;
  field.mapped_names = {name};
  return field;
}

// A file that lacked a key column would read as NULLs there, and delete the wrong rows.
void CheckHasKey(Runtime& runtime, const DeleteFile& deletes, const Schema& key_schema, const std::string& cache_tag) {
  const Schema stored = parquet::Summarize(runtime, deletes.path, deletes.size, cache_tag).schema;
  const bool has_ids = std::ranges::any_of(stored.fields, [](const Field& field) { return field.id != kNewField; });
  for (const TypedField& part : deletes.key) {
    if (has_ids ? stored.Find(part.id) == nullptr : key_schema.Find(part.id)->mapped_names.empty()) {
      ThrowDamaged(deletes.path, "it lacks field ", part.id, ", by which it deletes");
    }
  }
}

}  // namespace

Schema PositionDeleteSchema() {
  return {.fields = {DeleteColumn(kDeletedPathId, "file_path", LogicalType::VARCHAR),
                     DeleteColumn(kDeletedPositionId, "pos", LogicalType::BIGINT)},
          .matching = Matching::kById};
}

DeleteReader::DeleteReader(Runtime& runtime)
    : runtime_(runtime),
      positions_(kRowCacheBytes,
                 [](const Positions& positions) {
                   size_t size = 0;
                   for (const auto& [path, rows] : positions) size += path.size() + rows.getSizeInBytes() + 256;
                   return size;
                 }),
      key_lists_(kKeyCacheBytes, [](const KeyList& keys) { return keys.memory_size(); }),
      key_sets_(kKeyCacheBytes, [](const KeySet& keys) { return keys.memory_size(); }),
      matches_(kRowCacheBytes, [](const RowSet& rows) { return rows.getSizeInBytes() + 256; }) {}

RowSet DeleteReader::DeletedRows(const TableState& state, const Layout& layout, const DataFile& file) {
  RowSet rows;
  const EntryOrigin* origin = EntryOrigin::Of(file);
  if (origin == nullptr) return rows;
  std::map<std::vector<FieldId>, DeleteFiles> by_key;
  for (const auto& deletes : origin->deletes) {
    if (!deletes->foreign_format.empty()) {
      throw Error(ErrorKind::kUnsupported, "The delete file ", deletes->path, " is in ", deletes->foreign_format,
                  " format, and Lakebed reads Parquet and ORC. Compact the table with the engine that wrote it.");
    }
    if (deletes->content == FileContent::kEqualityDeletes) {
      std::vector<FieldId> ids;
      for (const TypedField& part : deletes->key) ids.push_back(part.id);
      by_key[ids].push_back(deletes);
      continue;
    }
    const std::string key = deletes->path + "@" + std::to_string(deletes->vector ? deletes->vector->offset : -1) +
                            deletes->target.value_or("");
    const auto positions = positions_.Get(key, [&] { return std::make_shared<Positions>(ReadPositions(*deletes)); });
    const auto found = positions->find(origin->path);
    if (found == positions->end() || found->second.isEmpty()) continue;
    if (file.row_count && std::cmp_greater_equal(found->second.maximum(), *file.row_count)) {
      ThrowDamaged(deletes->path, "it deletes row ", found->second.maximum(), " of ", file.path, ", which has ",
                   *file.row_count);
    }
    rows |= found->second;
  }
  for (const auto& [ids, deletes] : by_key) {
    const KeyColumns columns(deletes[0]->key, state, layout);
    const DeleteFiles& files = deletes;
    rows |= *matches_.Get(columns.signature() + DeletesId(files) + file.path,
                          [&] { return std::make_shared<RowSet>(MatchingRows(columns, files, layout, file)); });
  }
  return rows;
}

DeleteReader::Positions DeleteReader::ReadPositions(const DeleteFile& deletes) {
  Positions positions;
  if (deletes.vector) {
    positions[*deletes.target] =
        ReadDeletionVector(runtime_.storage(), deletes.path, *deletes.vector, deletes.record_count);
    return positions;
  }
  Schema schema = PositionDeleteSchema();
  if (deletes.target) schema.fields.erase(schema.fields.begin());
  const auto read_chunk = [&](duckdb::DataChunk& chunk, int64_t) {
    chunk.Flatten();
    const size_t count = chunk.size();
    for (const duckdb::Vector& column : chunk.data) {
      if (!duckdb::FlatVector::Validity(column).CheckAllValid(count))
        ThrowDamaged(deletes.path, "a row has no position");
    }
    const auto* rows = reinterpret_cast<const uint64_t*>(duckdb::FlatVector::GetData<int64_t>(chunk.data.back()));
    if (deletes.target) return positions[*deletes.target].addMany(count, rows);
    const auto* paths = duckdb::FlatVector::GetData<duckdb::string_t>(chunk.data[0]);
    for (size_t start = 0, end = 0; start < count; start = end) {
      while (end < count && paths[end] == paths[start]) ++end;
      positions[paths[start].GetString()].addMany(end - start, rows + start);
    }
  };
  parquet::ReadFile(runtime_, deletes.path, deletes.size, schema, read_chunk, /*parallel=*/false, runtime_.NewUuid());
  return positions;
}

RowSet DeleteReader::MatchingRows(const KeyColumns& columns, const DeleteFiles& deletes, const Layout& layout,
                                  const DataFile& file) {
  const auto keys = key_sets_.Get(columns.signature() + DeletesId(deletes), [&] {
    std::vector<std::shared_ptr<const KeyList>> lists(deletes.size());
    const auto read = [&](size_t index) {
      lists[index] = key_lists_.Get(columns.signature() + deletes[index]->path,
                                    [&] { return std::make_shared<KeyList>(ReadKeys(columns, *deletes[index])); });
    };
    runtime_.ParallelFor(deletes.size(), read, runtime_.storage().IsRemote(file.path));
    return std::make_shared<KeySet>(std::move(lists));
  });
  RowSet rows;
  std::vector<uint64_t> matched;
  parquet::ReadDataFile(runtime_, layout.metadata, file, columns.schema(),
                        [&](duckdb::DataChunk& chunk, int64_t first) {
                          columns.Encode(chunk, [&](const duckdb::string_t* encoded) {
                            for (size_t row = 0; row < chunk.size(); ++row) {
                              if (keys->Contains(ViewOf(encoded[row]))) matched.push_back(first + row);
                            }
                          });
                          rows.addMany(matched.size(), matched.data());
                          matched.clear();
                        });
  return rows;
}

KeyList DeleteReader::ReadKeys(const KeyColumns& columns, const DeleteFile& deletes) {
  const std::string cache_tag = runtime_.NewUuid();
  CheckHasKey(runtime_, deletes, columns.schema(), cache_tag);
  KeyList keys;
  const auto read_chunk = [&](duckdb::DataChunk& chunk, int64_t) {
    columns.Encode(chunk, [&](const duckdb::string_t* encoded) {
      for (size_t row = 0; row < chunk.size(); ++row) keys.Add(ViewOf(encoded[row]));
    });
  };
  parquet::ReadFile(runtime_, deletes.path, deletes.size, columns.schema(), read_chunk, /*parallel=*/false, cache_tag);
  return keys;
}

}  // namespace lakebed::iceberg
