#include "lakebed/catalog/owned_folder.hpp"

#include <charconv>

#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/own_files.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

std::string OwnerMark(const std::string& folder) { return JoinPath(JoinPath(folder, kOwnFolder), "managed"); }

int64_t MetadataNumber(std::string_view name) {
  int64_t number = -1;
  if (name.ends_with(".metadata.json")) {
    std::from_chars(name.data(), name.data() + name.size(), number);
  }
  return number;
}

}  // namespace

std::string FolderOfMetadata(const std::string& metadata_path) {
  return std::string(ParentOf(ParentOf(CanonicalPath(metadata_path))));
}

void OwnFolder(Storage& storage, const std::string& folder) { storage.Replace(OwnerMark(folder), ""); }

void DisownFolder(Storage& storage, const std::string& folder) {
  if (storage.Stat(OwnerMark(folder))) {
    DeleteDurably(storage, OwnerMark(folder));
  }
}

void DeleteOwnedTable(Runtime& runtime, const std::string& metadata_path) {
  Storage& storage = runtime.storage();
  const std::string folder = FolderOfMetadata(metadata_path);
  if (!storage.Stat(OwnerMark(folder))) {
    return;
  }
  DeleteFiles(storage, folder, OwnFiles(runtime, folder));
  for (const std::string& rest : {std::string(ParentOf(CanonicalPath(metadata_path))), JoinPath(folder, kOwnFolder)}) {
    DeleteFiles(storage, rest, FilesUnder(storage, rest));
  }
  storage.RemoveEmptyDirectories(folder);
}

bool WasContinued(Storage& storage, const std::string& metadata_path) {
  const std::string path = CanonicalPath(metadata_path);
  const int64_t last = MetadataNumber(NameOf(path));
  bool continued = false;
  storage.List(std::string(ParentOf(path)), {.with_info = false},
               [&](const FileInfo& file) { continued |= MetadataNumber(NameOf(file.path)) > last; });
  return continued;
}

}  // namespace lakebed
