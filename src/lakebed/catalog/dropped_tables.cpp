#include "lakebed/catalog/dropped_tables.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "lakebed/catalog/catalog.hpp"
#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/own_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/horizon.hpp"

namespace lakebed {
namespace {

// How long the author of a tombstone may show no sign of life before another process takes over.
constexpr Millis kTakeoverDelay = 10'000;
constexpr Millis kTakeoverPoll = 200;

Millis TimeOfDrop(const std::string& id) {
  Millis time = 0;
  std::from_chars(id.data(), id.data() + id.size(), time);
  return time;
}

std::string EncodeDrop(const DropRecord& record) {
  JsonWriter json;
  json.BeginObject().Key("id").String(record.id).Key("pointer").String(record.pointer);
  json.Key("in-folder").Bool(record.in_folder).Key("table-id").String(record.table_id);
  json.Key("closed-at").String(record.closed_at).Key("keeps-files").Bool(record.keeps_files);
  return json.EndObject().Take();
}

DropRecord DecodeDrop(const std::string& text, const std::string& path) {
  JsonParser parser;
  const Json json = parser.Parse(text, path);
  const std::string id(json["id"].String());
  if (id.empty() || id.find_first_not_of("0123456789abcdef-") != std::string::npos) {
    json["id"].Reject("a time and a UUID");
  }
  return {.id = id,
          .pointer = json["pointer"].StringOr(),
          .in_folder = json["in-folder"].Bool(),
          .table_id = json["table-id"].StringOr(),
          .closed_at = json["closed-at"].StringOr(),
          .keeps_files = json["keeps-files"].Bool()};
}

}  // namespace

DroppedTables::DroppedTables(Runtime& runtime, std::string table_root)
    : runtime_(runtime),
      storage_(runtime.storage()),
      root_(std::move(table_root)),
      records_(JoinPath(DroppedFolder(ParentOf(root_)), NameOf(root_))),
      log_(runtime, root_) {}

std::vector<std::string> DroppedTables::NamesIn(Runtime& runtime, const std::string& schema_folder) {
  return FoldersIn(runtime.storage(), DroppedFolder(schema_folder));
}

std::vector<std::string> DroppedTables::Ids() {
  std::vector<std::string> ids = FilesUnder(storage_, records_);
  std::erase_if(ids, [](const std::string& id) { return TimeOfDrop(id) <= 0 || id.find('.') != std::string::npos; });
  std::ranges::sort(ids, {}, TimeOfDrop);
  return ids;
}

std::optional<DropRecord> DroppedTables::Read(const std::string& id) {
  const std::string path = JoinPath(records_, id);
  const std::optional<std::string> text = storage_.Read(path, kMaxNoteBytes);
  if (!text) {
    return std::nullopt;
  }
  DropRecord record = DecodeDrop(*text, path);
  record.purging = storage_.Stat(path + ".purging").has_value();
  return record;
}

bool DroppedTables::Drop(DropRecord& record) {
  const std::vector<std::string> earlier = Ids();
  const Millis time = std::max(runtime_.Now(), earlier.empty() ? 1 : TimeOfDrop(earlier.back()) + 1);
  record.id = Concat(time, "-", runtime_.NewUuid());
  if (!record.in_folder) {
    return CreateExclusively(storage_, JoinPath(records_, record.id), EncodeDrop(record));
  }
  const std::unique_ptr<Turn> turn = storage_.TakeTurn(root_);
  const std::optional<Tombstone> tombstone = log_.Close(EncodeDrop(record));
  if (tombstone) {
    Finish(*tombstone);
  }
  return tombstone.has_value();
}

void DroppedTables::Finish(const Tombstone& tombstone) {
  DropRecord record = DecodeDrop(tombstone.note, tombstone.path);
  record.closed_at = NameOf(tombstone.path);
  const std::string& id = record.id;
  // The record says that the archive is whole.
  if (!Read(id)) {
    const std::string archive = ArchiveOf(root_, id);
    log_.Save(tombstone, archive);
    ArchiveOwnFiles(runtime_, root_, id);
    CreateExclusively(storage_, JoinPath(records_, id), EncodeDrop(record));
  }
  log_.Clear(tombstone);
  for (const FormatKind& kind : AllFormats()) {
    storage_.RemoveEmptyDirectories(JoinPath(root_, kind.log_folder));
  }
}

void DroppedTables::FinishInterrupted() {
  if (!log_.FindTombstone()) {
    return;
  }
  const std::unique_ptr<Turn> turn = storage_.TakeTurn(root_);
  // Without the turn, the author may be alive. It is left alone for as long as it copies or deletes files.
  std::pair<size_t, size_t> progress;
  Millis last_progress = runtime_.Now();
  while (const std::optional<Tombstone> tombstone = log_.FindTombstone()) {
    if (turn || runtime_.Now() - last_progress >= kTakeoverDelay) return Finish(*tombstone);
    runtime_.Sleep(kTakeoverPoll);
    const std::pair seen(log_.CountFiles(), FilesUnder(storage_, DroppedFolder(root_)).size());
    if (std::exchange(progress, seen) != seen) last_progress = runtime_.Now();
  }
}

std::optional<DropRecord> DroppedTables::Latest() {
  const std::vector<std::string> ids = Ids();
  for (auto id = ids.rbegin(); id != ids.rend() && runtime_.Now() - TimeOfDrop(*id) < kUndropWindow; ++id) {
    if (std::optional<DropRecord> record = Read(*id); record && !record->purging) {
      return record;
    }
  }
  return std::nullopt;
}

bool DroppedTables::Undrop(const DropRecord& record) {
  const std::string record_path = JoinPath(records_, record.id);
  if (!record.in_folder) {
    DeleteDurably(storage_, record_path);
    return true;
  }
  const std::unique_ptr<Turn> turn = storage_.TakeTurn(root_);
  const std::optional<Tombstone> tombstone = log_.Restore(ArchiveOf(root_, record.id), EncodeDrop(record));
  if (!tombstone) {
    return false;
  }
  // A purge marks the record and then looks at the folder, so one of us sees the other.
  if (const std::optional<DropRecord> current = Read(record.id); !current || current->purging) {
    log_.Clear(*tombstone);
    return false;
  }
  DeleteDurably(storage_, record_path);
  DeleteArchive(record.id);
  log_.Open(*tombstone);
  return true;
}

std::vector<std::string> DroppedTables::UnusedFiles(const DropRecord& record) {
  std::vector<std::string> paths = ArchivedPaths(storage_, root_, record.id);
  // Someone may have put the log back by hand, or made a new table of the old files.
  const FormatKind* kind = DetectFormat(runtime_, root_);
  if (const SnapshotPtr live = kind != nullptr ? kind->open(runtime_, root_)->Latest("") : nullptr) {
    std::set<std::string> used;
    for (DataFile& file : live->Files({})) {
      used.insert(std::move(file.path));
    }
    if (live->metadata().id == record.table_id ||
        std::ranges::any_of(paths, [&](const std::string& path) { return used.contains(path); })) {
      paths.clear();
    }
  }
  return paths;
}

void DroppedTables::Purge(const DropRecord& record) {
  const std::string record_path = JoinPath(records_, record.id);
  const std::string mark = record_path + ".purging";
  CreateExclusively(storage_, mark, "");
  if (record.in_folder && !record.keeps_files && Read(record.id)) {
    DeleteDurably(storage_, UnusedFiles(record));
    DeleteArchive(record.id);
    DeleteHorizon(storage_, root_, record.table_id);
  }
  // Where writers take no turns, one that is slow may yet ask `WasDroppedBefore`.
  if (record.in_folder && storage_.IsRemote(root_) && runtime_.Now() - TimeOfDrop(record.id) < kUndropWindow) return;
  DeleteDurably(storage_, record_path);
  storage_.Delete({&mark, 1});
  storage_.RemoveEmptyDirectories(records_);
  if (record.in_folder) {
    storage_.RemoveEmptyDirectories(root_);
  }
}

void DroppedTables::PurgeExpired() {
  for (const std::string& id : Ids()) {
    if (runtime_.Now() - TimeOfDrop(id) < kUndropWindow) {
      return;
    }
    if (std::optional<DropRecord> record = Read(id)) {
      Purge(*record);
    }
  }
}

bool DroppedTables::WasDroppedBefore(const std::string& table_id, const std::string& commit_path) {
  return std::ranges::any_of(Ids(), [&](const std::string& id) {
    const std::optional<DropRecord> record = Read(id);
    return record && record->table_id == table_id && record->closed_at == NameOf(commit_path);
  });
}

void DroppedTables::DeleteArchive(const std::string& id) {
  const std::string archive = ArchiveOf(root_, id);
  DeleteFiles(storage_, archive, FilesUnder(storage_, archive));
  storage_.RemoveEmptyDirectories(archive);
}

}  // namespace lakebed
