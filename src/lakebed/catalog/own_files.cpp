#include "lakebed/catalog/own_files.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr const char* kOwnedFilesName = "files.json";

// For a file of a log or of `_lakebed/`, the folder of its table with a final slash; empty for the outermost table.
std::optional<std::string> FolderOfBookkeeping(std::string_view name) {
  const std::string path = "/" + std::string(name);
  size_t start = path.find("/" + std::string(kOwnFolder) + "/");
  for (const FormatKind& kind : AllFormats()) {
    if (kind.is_log_file(NameOf(path))) {
      start = std::min(start, path.find("/" + std::string(kind.log_folder) + "/"));
    }
  }
  return start == std::string::npos ? std::nullopt : std::optional(path.substr(1, start));
}

}  // namespace

std::set<std::string> FilesOfDroppedTables(Runtime& runtime, const std::string& table_root) {
  std::set<std::string> paths;
  for (const std::string& id : FoldersIn(runtime.storage(), DroppedFolder(table_root))) {
    for (std::string& path : ArchivedPaths(runtime.storage(), table_root, id)) {
      paths.insert(std::move(path));
    }
  }
  return paths;
}

std::vector<FileInfo> ListOwnFiles(Runtime& runtime, const std::string& table_root) {
  const auto name_of = [&](const FileInfo& file) { return std::string_view(file.path).substr(table_root.size() + 1); };
  std::vector<FileInfo> files;
  std::set<std::string, std::less<>> nested;
  runtime.storage().List(table_root, {.recursive = true, .with_info = false}, [&](FileInfo file) {
    const std::optional<std::string> folder = FolderOfBookkeeping(name_of(file));
    if (!folder) {
      files.push_back(std::move(file));
    } else if (!folder->empty()) {
      nested.insert(*folder);
    }
  });
  const std::set<std::string> dropped = FilesOfDroppedTables(runtime, table_root);
  std::erase_if(files, [&](const FileInfo& file) {
    const std::string_view name = name_of(file);
    for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/', slash + 1)) {
      if (nested.contains(name.substr(0, slash + 1))) {
        return true;
      }
    }
    return dropped.contains(file.path);
  });
  return files;
}

std::vector<std::string> OwnFiles(Runtime& runtime, const std::string& table_root) {
  std::vector<std::string> names;
  for (const FileInfo& file : ListOwnFiles(runtime, table_root))
    names.push_back(file.path.substr(table_root.size() + 1));
  return names;
}

std::string DroppedFolder(std::string_view parent) { return JoinPath(JoinPath(parent, kOwnFolder), "dropped"); }
std::string ArchiveOf(const std::string& root, const std::string& id) { return JoinPath(DroppedFolder(root), id); }

void ArchiveOwnFiles(Runtime& runtime, const std::string& root, const std::string& id) {
  CreateExclusively(runtime.storage(), JoinPath(ArchiveOf(root, id), kOwnedFilesName),
                    JsonWriter().StringArray(OwnFiles(runtime, root)).text());
}

std::vector<std::string> ArchivedPaths(Storage& storage, const std::string& root, const std::string& id) {
  const std::string list = JoinPath(ArchiveOf(root, id), kOwnedFilesName);
  JsonParser parser;
  std::vector<std::string> paths;
  for (const Json& name : parser.Parse(storage.Read(list, kMaxJsonBytes).value_or("[]"), list).Items()) {
    paths.push_back(CanonicalPath(JoinPath(root, name.String())));
    if (!IsInside(paths.back(), root)) {
      name.Reject("a list of files in the table's folder");
    }
  }
  return paths;
}

}  // namespace lakebed
