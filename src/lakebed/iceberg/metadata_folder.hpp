#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/storage/storage.hpp"

namespace lakebed::iceberg {

// The version hint of a table that a catalog has adopted.
inline constexpr std::string_view kCatalogHint = "catalog";

bool IsMetadataFileName(std::string_view path);
// N for `vN.metadata.json`, compressed or not.
std::optional<int64_t> MetadataVersionOf(std::string_view path);

// The last of an unbroken run of numbered metadata files.
struct ListedHead {
  std::string path;
  std::string etag;
  // Empty when there is no version hint.
  std::string hint_etag;

  bool operator==(const ListedHead&) const = default;
};

// The names in the `metadata` folder of a table that is committed to by path.
class MetadataFolder {
 public:
  struct Hint {
    // 0 when the hint is missing, unreadable or a name.
    int64_t version = 0;
    // Some writers put the name of a file there, without its ending.
    std::string name;
  };

  MetadataFolder(Storage& storage, std::string_view root);

  // As Lakebed names that version.
  std::string PathOf(int64_t version) const;
  // The file of that version under any of its names. With `plain_only`, it costs one request.
  std::optional<std::string> Find(int64_t version, bool plain_only = false) const;
  std::optional<std::string> FindNamed(const std::string& name) const;

  Hint ReadHint() const;
  void WriteCatalogHint() const;
  void WriteHint(int64_t version) const;
  void SyncHint() const;

  // In one request to a remote store. Nothing on a local disk, and if the numbered files are too many for one reply or
  // no single run: past a gap may lie the stray commit of a dropped table.
  std::optional<ListedHead> ListHead() const;
  // Every metadata file, whoever named it.
  std::vector<std::string> List() const;

 private:
  Storage& storage_;
  std::string folder_;
};

}  // namespace lakebed::iceberg
