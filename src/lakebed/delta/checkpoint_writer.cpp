#include "lakebed/delta/checkpoint_writer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "duckdb/common/allocator.hpp"
#include "lakebed/delta/checkpoint_columns.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/writer.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::delta {
namespace {

// Small enough to keep memory low and to give every core of a reader some.
constexpr size_t kRowsPerGroup = 16 * STANDARD_VECTOR_SIZE;

Value ValueOfJson(const Json& json, const LogicalType& type) {
  if (!json) return Value(type);
  duckdb::vector<Value> parts;
  switch (type.id()) {
    case LogicalTypeId::STRUCT:
      for (const auto& [name, member] : duckdb::StructType::GetChildTypes(type)) {
        parts.push_back(ValueOfJson(json[name.GetIdentifierName()], member));
      }
      return Value::STRUCT(type, std::move(parts));
    case LogicalTypeId::LIST:
      for (const Json& item : json.Items()) parts.emplace_back(item.String());
      return Value::LIST(LogicalType::VARCHAR, std::move(parts));
    case LogicalTypeId::MAP: {
      duckdb::vector<Value> keys;
      for (const auto& [key, value] : json.Members()) {
        keys.emplace_back(key);
        parts.emplace_back(value.String());
      }
      return Value::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, std::move(keys), std::move(parts));
    }
    case LogicalTypeId::VARCHAR:
      return {json.String()};
    case LogicalTypeId::BOOLEAN:
      return Value::BOOLEAN(json.Bool());
    default:
      return Value::Numeric(type, json.Int());
  }
}

// Writes actions as the rows of one Parquet file.
class CheckpointFile {
 public:
  CheckpointFile(Runtime& runtime, const std::string& path, bool v2)
      : schema_(SchemaOf(v2)), writer_(runtime, path, schema_, {.field_ids = false}) {
    chunk_.Initialize(duckdb::Allocator::DefaultAllocator(), schema_.Types());
  }

  // In a row group of their own.
  void WriteLines(std::string_view lines) {
    JsonParser parser;
    for (; !lines.empty(); lines.remove_prefix(lines.find('\n') + 1)) {
      const Json action = parser.Parse(lines.substr(0, lines.find('\n')), "A new checkpoint");
      chunk_.Reset();
      for (size_t column = 0; column < schema_.fields.size(); ++column) {
        const Field& field = schema_.fields[column];
        chunk_.data[column].Reference(ValueOfJson(action[field.name], field.type), duckdb::count_t(1));
      }
      chunk_.CheckCardinality(1);
      AppendChunk();
    }
    Flush();
  }

  void WriteFiles(std::span<const FileAction> actions) {
    if (actions.empty()) return;
    const size_t filled = actions.front().removes ? 1 : 0;
    chunk_.Reset();
    chunk_.SetChildCardinality(actions.size());
    for (size_t column = 0; column < schema_.fields.size(); ++column) {
      if (column != filled)
        chunk_.data[column].Reference(Value(schema_.fields[column].type), duckdb::count_t(actions.size()));
    }
    WriteFileColumn(actions, chunk_.data[filled]);
    AppendChunk();
  }

  DataFile Finish() {
    Flush();
    return writer_.Finish();
  }

 private:
  static Schema SchemaOf(bool v2) {
    std::vector<Field> columns = StateColumns(v2);
    columns.insert(columns.begin(), {FileColumn(false), FileColumn(true)});
    return Schema::Of(std::move(columns));
  }

  void AppendChunk() {
    if (!rows_)
      rows_ = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), schema_.Types());
    rows_->Append(chunk_);
    if (rows_->Count() >= kRowsPerGroup) Flush();
  }

  void Flush() {
    if (rows_) writer_.WriteRowGroup(std::move(rows_));
  }

  Schema schema_;
  parquet::FileWriter writer_;
  duckdb::DataChunk chunk_;
  duckdb::unique_ptr<duckdb::ColumnDataCollection> rows_;
};

std::string CheckpointStateLines(const DeltaSnapshot& snapshot, bool v2) {
  TableState state = snapshot.state();
  std::erase_if(state.domains, [](const auto& entry) { return entry.second.removed; });
  if (const std::optional<Millis> kept = DurationProperty(snapshot.metadata().properties, kTransactionRetention)) {
    const Millis cutoff = snapshot.folder().runtime().Now() - *kept;
    std::erase_if(state.transactions,
                  [&](const auto& entry) { return entry.second.updated.value_or(cutoff) < cutoff; });
  }
  JsonWriter json;
  WriteState(json, state);
  if (v2) json.Raw(Concat(R"({"checkpointMetadata":{"version":)", snapshot.ordinal(), "}}")).EndLine();
  return json.Take();
}

// Returns the hint that describes the file.
std::string WriteCheckpointFile(const DeltaSnapshot& snapshot, const std::string& path) {
  Runtime& runtime = snapshot.folder().runtime();
  const TableRules& rules = snapshot.metadata().rules;
  // A V2 checkpoint may have the classic name and need no sidecars, and so every reader finds it by the hint alone.
  const bool v2 = WordProperty(snapshot.metadata().properties, kCheckpointPolicy) == "v2" &&
                  snapshot.definition().protocol.Supports("v2Checkpoint");
  CheckpointFile file(runtime, path, v2);
  file.WriteLines(CheckpointStateLines(snapshot, v2));
  int64_t adds = 0;
  snapshot.VisitAdds(Order::kLog, [&](std::span<const FileAction> actions, BatchPosition) {
    adds += std::ssize(actions);
    file.WriteFiles(actions);
  });
  const Millis cutoff = runtime.Now() - rules.retention;
  snapshot.VisitRemoves([&](std::span<const FileAction> actions, BatchPosition) {
    std::vector<FileAction> kept(actions.begin(), actions.end());
    std::erase_if(kept, [&](const FileAction& action) { return rules.may_delete_files && action.time < cutoff; });
    file.WriteFiles(kept);
  });
  const DataFile written = file.Finish();
  JsonWriter hint;
  hint.BeginObject().Key("version").Int(snapshot.ordinal()).Key("size").Int(written.row_count.value());
  return hint.Key("sizeInBytes").Int(written.size).Key("numOfAddFiles").Int(adds).EndObject().EndLine().Take();
}

// A slow writer must not put its file into the log of a table that was dropped or cleaned up meanwhile.
bool IsStillInLog(const DeltaSnapshot& snapshot) {
  const FileInfo& anchor = snapshot.replay().anchor;
  return snapshot.folder().storage().Stat(anchor.path).value_or(FileInfo{}).etag == anchor.etag;
}

}  // namespace

void WriteCheckpoint(const DeltaSnapshot& snapshot) {
  const LogFolder& folder = snapshot.folder();
  Storage& storage = folder.storage();
  const std::string path = folder.CheckpointPath(snapshot.ordinal());
  const std::string draft = JoinPath(folder.path(), Concat(".", NameOf(path), ".", folder.runtime().NewUuid(), ".tmp"));
  std::string hint;
  try {
    hint = WriteCheckpointFile(snapshot, draft);
    storage.Sync({&draft, 1});
    if (storage.Stat(path) || !IsStillInLog(snapshot)) {
      storage.Delete({&draft, 1});
      return;
    }
    storage.Copy(draft, path);
    storage.Sync({&path, 1});
  } catch (const std::exception&) {
    storage.Delete({&draft, 1});
    throw;
  }
  if (!IsStillInLog(snapshot)) {
    // The table was dropped meanwhile, and the checkpoint would bring it back.
    storage.Delete(std::array{draft, path});
    return;
  }
  // Hadoop would hold the checksum of its own hint against ours.
  storage.Delete(std::array{draft, JoinPath(folder.path(), "._last_checkpoint.crc")});
  const std::optional<CheckpointFiles> hinted = folder.ReadHint();
  if (!hinted || hinted->version < snapshot.ordinal() || !storage.Stat(hinted->parts.front().path)) {
    storage.Replace(folder.HintPath(), hint);
  }
}

void WriteCompaction(const DeltaSnapshot& snapshot) {
  const Version last = snapshot.ordinal();
  const Version first = std::max(last - kCompactionInterval, snapshot.replay().CheckpointVersion()) + 1;
  if (first >= last) return;
  // Repeating what was set before `first` changes nothing.
  JsonWriter json;
  WriteState(json, snapshot.state());
  const Tail newest = snapshot.replay().tail.Since(first);
  const TailIndex index(snapshot.folder().runtime(), snapshot.folder().root(), newest);
  for (const bool removes : {true, false}) {
    index.Visit(removes, Order::kLog, [&](std::span<const FileAction> actions, BatchPosition) {
      for (const FileAction& action : actions) {
        if (action.version >= first) WriteFileAction(json, action);
      }
    });
  }
  if (std::ssize(json.text()) > kMaxJsonBytes || !IsStillInLog(snapshot)) return;
  Storage& storage = snapshot.folder().storage();
  const std::string path = snapshot.folder().CompactionPath(first, last);
  // After a drop it would be taken for a part of the next table's log.
  if (storage.CreateIfAbsent(path, json.text()) != Outcome::kLost && !IsStillInLog(snapshot))
    storage.Delete({&path, 1});
}

bool IsCheckpointDue(const DeltaSnapshot* base, const Definition& definition, size_t file_actions) {
  // Costs are in file actions. Opening a commit's file is worth about this many.
  constexpr int64_t kCommitCost = 20;
  constexpr int64_t kLeastTailCost = kCommitCost * kCompactionInterval;
  // Writers that pass the mark together leave the work to one of them.
  constexpr Version kStride = 20;
  const Version version = base != nullptr ? base->ordinal() + 1 : 0;
  if (const auto interval = NumberProperty(definition.metadata.properties, kCheckpointInterval); interval > 0) {
    return version > 0 && version % *interval == 0;
  }
  const Replay none;
  const Replay& replay = base != nullptr ? base->replay() : none;
  const auto own_cost = static_cast<int64_t>(file_actions);
  const int64_t tail_cost =
      (version - replay.CheckpointVersion()) * kCommitCost + static_cast<int64_t>(replay.tail.size()) + own_cost;
  // A checkpoint waits until the tail costs as much as rewriting the last one, so all of them together stay linear.
  const int64_t rewrite_cost = replay.checkpoint ? replay.checkpoint->EstimatedSize() : 0;
  return tail_cost >= std::max(kLeastTailCost, rewrite_cost) &&
         (version % kStride == 0 || own_cost >= kLeastTailCost / 2);
}

}  // namespace lakebed::delta
