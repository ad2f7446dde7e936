#include "lakebed/catalog/files.hpp"

#include <set>

#include "lakebed/catalog/names.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr int kCreateAttempts = 5;

std::vector<std::string> PathsIn(const std::string& folder, const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) {
    paths.push_back(JoinPath(folder, name));
  }
  return paths;
}

}  // namespace

bool CreateExclusively(Storage& storage, const std::string& path, std::string_view bytes) {
  for (int attempt = 0; attempt < kCreateAttempts; ++attempt) {
    const Outcome outcome = storage.CreateIfAbsent(path, bytes);
    if (outcome == Outcome::kPublished || (outcome == Outcome::kLost && attempt == 0)) {
      return outcome == Outcome::kPublished;
    }
    if (const std::optional<std::string> found = storage.Read(path, kMaxJsonBytes)) {
      return *found == bytes;
    }
  }
  throw Error(ErrorKind::kCommitUnknown, "The store did not say whether it created ", path,
              ". Check whether the statement took effect before you run it again.");
}

void DeleteDurably(Storage& storage, const std::string& path) { DeleteDurably(storage, std::span(&path, 1)); }

void DeleteDurably(Storage& storage, std::span<const std::string> paths) {
  storage.Delete(paths);
  std::set<std::string_view> folders;
  for (const std::string& path : paths) folders.insert(ParentOf(path));
  for (const std::string_view folder : folders) storage.SyncDirectory(std::string(folder));
}

std::vector<std::string> FilesUnder(Storage& storage, const std::string& folder) {
  std::vector<std::string> names;
  storage.List(folder, {.recursive = true, .with_info = false},
               [&](const FileInfo& file) { names.push_back(file.path.substr(folder.size() + 1)); });
  return names;
}

std::vector<std::string> FoldersIn(Storage& storage, const std::string& folder) {
  std::vector<std::string> names;
  storage.List(folder, {.with_info = false}, [&](const FileInfo& entry) {
    if (entry.is_directory && IsFolderName(NameOf(entry.path))) {
      names.emplace_back(NameOf(entry.path));
    }
  });
  return names;
}

void CopyFiles(Runtime& runtime, const std::string& from, const std::string& to,
               const std::vector<std::string>& names) {
  Storage& storage = runtime.storage();
  const std::vector<std::string> copies = PathsIn(to, names);
  const auto copy = [&](size_t index) { storage.Copy(JoinPath(from, names[index]), copies[index]); };
  if (storage.IsRemote(to)) {
    runtime.ParallelFor(names.size(), copy, true);
  } else {
    for (size_t index = 0; index < names.size(); ++index) {
      copy(index);
    }
  }
  storage.Sync(copies);
}

void DeleteFiles(Storage& storage, const std::string& folder, const std::vector<std::string>& names) {
  DeleteDurably(storage, PathsIn(folder, names));
}

}  // namespace lakebed
