#include "lakebed/catalog/table_log.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr std::string_view kTombstonePrefix = "Lakebed has dropped this table: ";
// As many as an object store deletes in one request.
constexpr size_t kRemoteDeleteBatch = 1000;
constexpr int kSaveAttempts = 5;

}  // namespace

struct TableLog::File {
  // Relative to the table's folder.
  std::string name;
  const FormatKind* kind;
  std::optional<int64_t> version;
  FileInfo info;

  std::string NextCommit() const { return JoinPath(kind->log_folder, kind->commit_name(*version + 1)); }
};

TableLog::TableLog(Runtime& runtime, std::string root)
    : runtime_(runtime), storage_(runtime.storage()), root_(std::move(root)) {}

std::vector<TableLog::File> TableLog::List(const std::string& folder) const {
  std::vector<File> files;
  for (const FormatKind& kind : AllFormats()) {
    const std::string log = JoinPath(folder, kind.log_folder);
    storage_.List(log, {.recursive = true}, [&](FileInfo info) {
      const std::string name = info.path.substr(log.size() + 1);
      if (kind.is_log_file(name)) {
        files.push_back({JoinPath(kind.log_folder, name), &kind, kind.version_of(name), std::move(info)});
      }
    });
  }
  // Of two formats in one folder, the one that it opens as comes last.
  const auto rank = [](const File& file) {
    return std::tuple<bool, ptrdiff_t, std::optional<int64_t>, const std::string&>(
        file.version.has_value(), AllFormats().data() - file.kind, file.version, file.name);
  };
  std::ranges::sort(files, {}, rank);
  return files;
}

size_t TableLog::CountFiles() const { return List(root_).size(); }

std::optional<std::string> TableLog::NewestCommit() const {
  const std::vector<File> files = List(root_);
  return files.empty() || !files.back().version ? std::nullopt : std::optional(files.back().info.path);
}

std::optional<Tombstone> TableLog::FindTombstone() const {
  const std::vector<File> files = List(root_);
  if (files.empty() || !files.back().version || files.back().info.size > kMaxNoteBytes) {
    return std::nullopt;
  }
  const std::string& path = files.back().info.path;
  const std::optional<std::string> text = storage_.Read(path, kMaxJsonBytes);
  if (!text || !text->starts_with(kTombstonePrefix)) {
    return std::nullopt;
  }
  return Tombstone{path, text->substr(kTombstonePrefix.size())};
}

bool TableLog::Plant(const Tombstone& tombstone) const {
  return CreateExclusively(storage_, tombstone.path, Concat(kTombstonePrefix, tombstone.note));
}

bool TableLog::Stands(const Tombstone& tombstone) const {
  return storage_.Read(tombstone.path, kMaxJsonBytes) == Concat(kTombstonePrefix, tombstone.note);
}

std::optional<Tombstone> TableLog::Close(const std::string& note) const {
  for (std::vector<File> files = List(root_); !files.empty(); files = List(root_)) {
    if (!files.back().version || files.back().kind->is_adopted(runtime_, root_)) {
      if (DetectFormat(runtime_, root_) == nullptr) {
        break;
      }
      throw Error(ErrorKind::kUnsupported, "The table at ", root_,
                  " belongs to a SQL or REST catalog. Attach that catalog, and drop the table there.");
    }
    File head = std::move(files.back());
    // Busy writers add commits faster than a long log can be listed, so follow them one by one.
    for (;; ++*head.version) {
      const std::string head_path =
          JoinPath(JoinPath(root_, head.kind->log_folder), head.kind->commit_name(*head.version));
      if (storage_.Read(head_path, kMaxJsonBytes).value_or("").starts_with(kTombstonePrefix)) {
        return std::nullopt;
      }
      Tombstone tombstone{JoinPath(root_, head.NextCommit()), note};
      if (!Plant(tombstone)) {
        continue;
      }
      const std::optional<FileInfo> listed = storage_.Stat(head.info.path);
      if (listed && listed->etag == head.info.etag) {
        return tombstone;
      }
      // The log was cleaned or dropped since the listing, so the tombstone may lie in a hole.
      Open(tombstone);
      break;
    }
  }
  return std::nullopt;
}

std::vector<std::string> TableLog::NamesBehind(const Tombstone& tombstone) const {
  std::vector<std::string> names;
  for (File& file : List(root_)) {
    if (file.info.path != tombstone.path) names.push_back(std::move(file.name));
  }
  return names;
}

void TableLog::Save(const Tombstone& tombstone, const std::string& archive) const {
  for (int attempt = 1;; ++attempt) {
    std::vector<std::string> names = NamesBehind(tombstone);
    std::erase_if(names,
                  [](const std::string& name) { return NameOf(name).starts_with('.') || name.ends_with(".tmp"); });
    try {
      return CopyFiles(runtime_, root_, archive, names);
    } catch (const Error& error) {
      // The last writers may still be deleting old versions.
      if (error.kind() != ErrorKind::kCorrupt || attempt == kSaveAttempts) throw;
    }
  }
}

void TableLog::Clear(const Tombstone& tombstone) const {
  const size_t batch = storage_.IsRemote(root_) ? kRemoteDeleteBatch : 1;
  // The last writers may still be adding hints and checkpoints.
  for (auto names = NamesBehind(tombstone); !names.empty(); names = NamesBehind(tombstone)) {
    for (std::string& name : names) name = JoinPath(root_, name);
    // Oldest first, so that a reader who probes forward from any file that is left arrives at the tombstone.
    for (size_t start = 0; start < names.size(); start += batch) {
      if (!Stands(tombstone)) return;
      storage_.Delete(std::span(names).subspan(start, std::min(batch, names.size() - start)));
    }
  }
  // A log without its tombstone and without some of its files must not be what a power cut leaves.
  for (const FormatKind& kind : AllFormats()) storage_.SyncDirectory(JoinPath(root_, kind.log_folder));
  Open(tombstone);
}

std::optional<Tombstone> TableLog::Restore(const std::string& archive, const std::string& note) const {
  const std::vector<File> saved = List(archive);
  if (saved.empty() || !saved.back().version) {
    throw Error(ErrorKind::kCorrupt, "The dropped table cannot be taken back, because its log is gone from ", archive);
  }
  Tombstone tombstone{JoinPath(root_, saved.back().NextCommit()), note};
  const auto has_other_versions = [&] {
    return std::ranges::any_of(List(root_),
                               [&](const File& file) { return file.version && file.info.path != tombstone.path; });
  };
  if (has_other_versions() || !Plant(tombstone)) {
    return std::nullopt;
  }
  if (has_other_versions()) {
    Open(tombstone);
    return std::nullopt;
  }
  // Newest first, for the same readers.
  std::vector<std::string> names;
  std::transform(saved.rbegin(), saved.rend(), std::back_inserter(names), [](const File& file) { return file.name; });
  CopyFiles(runtime_, archive, root_, names);
  return tombstone;
}

void TableLog::Open(const Tombstone& tombstone) const {
  if (Stands(tombstone)) {
    DeleteDurably(storage_, tombstone.path);
  }
}

}  // namespace lakebed
