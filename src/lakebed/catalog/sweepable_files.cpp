#include "lakebed/catalog/sweepable_files.hpp"

#include <memory>
#include <string_view>

#include "duckdb/common/types/uuid.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/own_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/inventory.hpp"
#include "lakebed/table/sweep_plan.hpp"

namespace lakebed {
namespace {

// Such a file is left from an attempt to create the table, or belongs to one that is under way.
bool IsNamedByLakebed(std::string_view name) {
  if (name.starts_with("snap-") && name.ends_with(".avro")) return true;
  for (const std::string_view prefix : {"part-", "cdc-", "deletion_vector_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  constexpr size_t kUuidLength = 36;
  duckdb::hugeint_t uuid;
  return duckdb::UUID::FromString(std::string(name.substr(0, kUuidLength)), uuid, /*strict=*/true) &&
         name.size() > kUuidLength && name[8] == '-';
}

}  // namespace

std::vector<FileInfo> SweepableFiles(const Table& table) {
  Runtime& runtime = table.runtime;
  const std::string root = table.format->root();
  std::vector<FileInfo> files = ListOwnFiles(runtime, root);
  for (const FormatKind& kind : AllFormats()) {
    if (kind.name == table.format->name() || !kind.look(runtime, root).is_table()) continue;
    const std::shared_ptr<Format> other = kind.open(runtime, root);
    const std::unique_ptr<Inventory> reached = other->TakeInventory({});
    if (!reached->problems.empty()) {
      throw Error(ErrorKind::kCorrupt, "The folder of ", table.name, " also holds a table in the ", kind.name,
                  " format, whose files cannot be told: ", reached->problems.front().text);
    }
    std::erase_if(files, [&](const FileInfo& file) { return reached->files.contains(file.path); });
  }
  return files;
}

void RequireNoStrayFiles(Runtime& runtime, const std::string& root) {
  for (const FileInfo& file : ListOwnFiles(runtime, root)) {
    if (IsHiddenBelow(root, file.path) || IsNamedByLakebed(NameOf(file.path))) continue;
    // Another engine may just have created one.
    RequireNoTableAt(runtime, root);
    throw Error(ErrorKind::kInvalidInput, "Cannot create a table in ", root, ": the folder holds other files, such as ",
                file.path.substr(root.size() + 1),
                ", which VACUUM would delete. Choose an empty folder, or make a folder of Parquet files a table with "
                "CONVERT TO DELTA.");
  }
}

}  // namespace lakebed
