#include "lakebed/table/horizon.hpp"

#include <charconv>
#include <map>
#include <utility>
#include <vector>

#include "lakebed/model/error.hpp"
#include "lakebed/model/murmur3.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

// A dropped table leaves its own in the folder, for UNDROP.
std::string HorizonPrefix(const std::string& table_root, const std::string& table_id) {
  return JoinPath(HorizonFolder(table_root), Concat(Murmur3(table_id), "-"));
}

std::map<Version, std::string> ListHorizons(Storage& storage, const std::string& root, const std::string& table_id) {
  const std::string prefix = HorizonPrefix(root, table_id);
  std::map<Version, std::string> horizons;
  storage.List(HorizonFolder(root), {.with_info = false}, [&](FileInfo file) {
    if (!file.path.starts_with(prefix)) return;
    Version version = 0;
    std::from_chars(file.path.data() + prefix.size(), file.path.data() + file.path.size(), version);
    horizons.emplace(version, std::move(file.path));
  });
  return horizons;
}

void DeleteHorizonsBelow(Storage& storage, const std::string& root, const std::string& table_id, Version limit) {
  std::vector<std::string> paths;
  for (auto& [version, path] : ListHorizons(storage, root, table_id)) {
    if (version < limit) paths.push_back(std::move(path));
  }
  storage.Delete(paths);
}

}  // namespace

std::string HorizonFolder(const std::string& table_root) {
  return JoinPath(JoinPath(table_root, kOwnFolder), "horizon");
}

Version ReadHorizon(Storage& storage, const std::string& table_root, const std::string& table_id) {
  const std::map<Version, std::string> horizons = ListHorizons(storage, table_root, table_id);
  return horizons.empty() ? 0 : horizons.rbegin()->first;
}

void RaiseHorizon(Storage& storage, const std::string& table_root, const std::string& table_id, Version horizon) {
  const Version before = ReadHorizon(storage, table_root, table_id);
  const std::string path = Concat(HorizonPrefix(table_root, table_id), std::max(before, horizon));
  if (horizon > before) storage.Write(path, "");
  storage.Sync({&path, 1});
  // The one before stays, because a listing that is under way could miss both.
  if (horizon > before && before > 0) DeleteHorizonsBelow(storage, table_root, table_id, before);
}

void DeleteHorizon(Storage& storage, const std::string& table_root, const std::string& table_id) {
  DeleteHorizonsBelow(storage, table_root, table_id, INT64_MAX);
}

}  // namespace lakebed
