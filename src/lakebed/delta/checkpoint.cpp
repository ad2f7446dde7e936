#include "lakebed/delta/checkpoint.hpp"

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/checkpoint_columns.hpp"
#include "lakebed/delta/paths.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/reader.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::delta {
namespace {

constexpr size_t kMostKeptBytes = size_t{128} << 20;
// So few that keeping them costs a single query nothing worth saving.
constexpr int64_t kKeptAtOnce = 5000;
constexpr int64_t kStoredBytesPerAction = 50;
constexpr int64_t kBytesWorthDividing = 512 << 10;

const Field* MemberNamed(const Field& parent, const std::string& name) {
  const auto found = std::ranges::find_if(
      parent.children, [&](const Field& member) { return duckdb::StringUtil::CIEquals(member.name, name); });
  return found == parent.children.end() ? nullptr : &*found;
}

// Each member costs time in every row, also in the many rows where it is NULL.
Schema StateSchema(bool may_have_sidecars) {
  std::vector<Field> columns = StateColumns(/*v2=*/false);
  const LogicalType sidecar =
      LogicalType::STRUCT({{"path", LogicalType::VARCHAR}, {"sizeInBytes", LogicalType::BIGINT}});
  if (may_have_sidecars) columns.push_back(Field::Of("sidecar", sidecar));
  return Schema::Of(std::move(columns));
}

// The members worth reading of those that the file has.
Field ReadableColumn(const Field& stored, bool removes, bool has_json_stats) {
  Field column = FileColumn(removes);
  std::erase_if(column.children, [&](const Field& member) {
    return member.name != "path" && (member.name == "dataChange" || MemberNamed(stored, member.name) == nullptr);
  });
  const Field* parsed = removes ? nullptr : MemberNamed(stored, "stats_parsed");
  if (parsed != nullptr && (!has_json_stats || MemberNamed(stored, "stats") == nullptr)) {
    column.children.push_back(Field::Of("stats_parsed", parsed->type));
  }
  column.RefreshType();
  return column;
}

size_t PackedSize(const FileAction& action) {
  return 32 + action.uri.size() + action.stats.size() + action.partition_values.size() + action.tags.size() +
         action.vector.location.size();
}

}  // namespace

void VisitInBatches(const FileActionList& list, size_t file, const BatchVisitor& visit) {
  std::vector<FileAction> batch;
  int64_t batches = 0;
  list.ForEach([&](const FileAction& action, const char*) {
    batch.push_back(action);
    if (batch.size() < STANDARD_VECTOR_SIZE) return;
    visit(batch, {file, batches++});
    batch.clear();
  });
  if (!batch.empty()) visit(batch, {file, batches});
}

Checkpoint::Checkpoint(const LogFolder& folder, const CheckpointFiles& files)
    : runtime_(folder.runtime()),
      version_(files.version),
      path_(files.parts.front().path),
      cache_tag_(runtime_.NewUuid()) {
  const Schema schema = StateSchema(/*may_have_sidecars=*/files.parts.size() == 1);
  std::vector<Actions> parts(files.parts.size());
  std::vector<FileInfo> infos = files.parts;
  const auto read_part = [&](size_t index) {
    FileInfo& part = infos[index];
    if (part.size == 0) part.size = folder.storage().Stat(part.path).value_or(FileInfo{}).size;
    if (part.path.ends_with(".json")) {
      const std::optional<std::string> lines = folder.storage().Read(part.path, kMaxJsonBytes);
      if (!lines) throw Error(ErrorKind::kCorrupt, "The checkpoint ", part.path, " is missing");
      return ParseActions(*lines, part.path, version_, parts[index]);
    }
    ReadState(part, schema, parts[index]);
  };
  runtime_.ParallelFor(parts.size(), read_part, folder.is_remote());

  for (size_t index = 0; index < parts.size(); ++index) {
    state_.Apply(parts[index].state);
    parts[index].files.ForEach(
        [&](const FileAction& action, const char*) { (action.removes ? json_removes_ : json_adds_).Add(action); });
    if (parts[index].sidecars.empty() && !infos[index].path.ends_with(".json")) parquet_files_.push_back(infos[index]);
    std::ranges::sort(parts[index].sidecars, {}, &Sidecar::uri);
    for (const Sidecar& sidecar : parts[index].sidecars) {
      // Sidecars lie in the table's own folder, also after a move that left an absolute path behind.
      const std::string path = PathOfUri(JoinPath(folder.path(), "_sidecars"), NameOf(sidecar.uri));
      parquet_files_.push_back({.path = path, .size = sidecar.size});
    }
  }
  if (!state_.protocol || !state_.metadata) {
    throw Error(ErrorKind::kCorrupt, "The checkpoint ", path_, " is damaged: it has no ",
                state_.protocol ? "metadata" : "protocol", " action");
  }
}

// Other writers make one row group of the whole, which only its columns can divide among threads.
void Checkpoint::ReadState(const FileInfo& part, const Schema& schema, Actions& actions) const {
  const bool by_column = part.size > kBytesWorthDividing && !runtime_.storage().IsRemote(part.path);
  std::mutex mutex;
  runtime_.ParallelFor(by_column ? schema.fields.size() : 1, [&](size_t column) {
    const Schema columns = by_column ? Schema::Of({schema.fields[column]}) : schema;
    const auto read_chunk = [&](duckdb::DataChunk& chunk, int64_t) {
      if (const std::string lines = StateLines(chunk, columns.fields); !lines.empty()) {
        const std::lock_guard lock(mutex);
        ParseActions(lines, part.path, version_, actions);
      }
    };
    parquet::ReadFile(runtime_, part.path, part.size, columns, read_chunk, /*parallel=*/true, cache_tag_);
  });
}

int64_t Checkpoint::EstimatedSize() const {
  int64_t bytes = 0;
  for (const FileInfo& file : parquet_files_) bytes += std::min<int64_t>(file.size, int64_t{1} << 40);
  return bytes / kStoredBytesPerAction + static_cast<int64_t>(json_adds_.size() + json_removes_.size());
}

void Checkpoint::VisitAdds(Order order, const BatchVisitor& visit) const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const KeptAdds> kept = kept_;
  const bool keeps = add_bytes_ ? *add_bytes_ <= kMostKeptBytes : EstimatedSize() <= kKeptAtOnce;
  lock.unlock();

  if (kept) {
    std::vector<const KeptAdds::value_type*> batches;
    for (const auto& batch : *kept) batches.push_back(&batch);
    const auto visit_batch = [&](size_t index) {
      VisitInBatches(batches[index]->second, 0, [&](std::span<const FileAction> actions, BatchPosition) {
        visit(actions, batches[index]->first);
      });
    };
    if (order == Order::kAny) return runtime_.ParallelFor(batches.size(), visit_batch);
    for (size_t index = 0; index < batches.size(); ++index) visit_batch(index);
    return;
  }

  auto adds = std::make_shared<KeptAdds>();
  std::atomic<size_t> bytes = 0;
  VisitStored(false, order, [&](std::span<const FileAction> actions, BatchPosition position) {
    size_t batch_bytes = 0;
    for (const FileAction& action : actions) batch_bytes += PackedSize(action);
    bytes += batch_bytes;
    if (keeps && bytes <= kMostKeptBytes) {
      FileActionList list;
      for (const FileAction& action : actions) list.Add(action);
      list.ShrinkToFit();
      const std::lock_guard adds_lock(mutex_);
      adds->emplace(position, std::move(list));
    }
    visit(actions, position);
  });
  lock.lock();
  add_bytes_ = bytes;
  if (keeps && bytes <= kMostKeptBytes) kept_ = std::move(adds);
}

void Checkpoint::ReadWhole() const {
  for (const bool removes : {false, true}) VisitStored(removes, Order::kAny, [](auto, auto) {});
}

void Checkpoint::VisitStored(bool removes, Order order, const BatchVisitor& visit) const {
  VisitInBatches(removes ? json_removes_ : json_adds_, 0, visit);
  const auto visit_file = [&](size_t index) { VisitParquet(index, removes, order, visit); };
  if (order == Order::kAny) return runtime_.ParallelFor(parquet_files_.size(), visit_file);
  for (size_t index = 0; index < parquet_files_.size(); ++index) visit_file(index);
}

void Checkpoint::VisitParquet(size_t index, bool removes, Order order, const BatchVisitor& visit) const {
  const FileInfo& file = parquet_files_[index];
  const parquet::FileSummary summary = parquet::Summarize(runtime_, file.path, file.size, cache_tag_);
  const Field* stored = summary.schema.Find(std::string_view(removes ? "remove" : "add"));
  if (stored == nullptr) return;
  if (MemberNamed(*stored, "path") == nullptr) {
    throw Error(ErrorKind::kCorrupt, "The checkpoint ", file.path, " is damaged: its file actions have no paths");
  }
  const bool has_json_stats = FlagProperty(state_.metadata->configuration, kStatsAsJson).value_or(true);
  const Schema schema = Schema::Of({ReadableColumn(*stored, removes, has_json_stats)});
  const auto read_chunk = [&](duckdb::DataChunk& chunk, int64_t first_row) {
    FileColumnReader reader;
    const std::span<const FileAction> actions = reader.Read(chunk.data[0], chunk.size(), removes, version_);
    if (!actions.empty()) visit(actions, {index + 1, first_row});
  };
  parquet::ReadFile(runtime_, file.path, file.size, schema, read_chunk, order == Order::kAny, cache_tag_);
}

}  // namespace lakebed::delta
