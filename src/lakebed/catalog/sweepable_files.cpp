#include "lakebed/catalog/sweepable_files.hpp"

#include <memory>

#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/own_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/table/inventory.hpp"

namespace lakebed {

std::vector<FileInfo> SweepableFiles(const Table& table) {
  Runtime& runtime = table.runtime;
  const std::string root = table.format->root();
  std::vector<FileInfo> files = ListOwnFiles(runtime, root);
  for (const FormatKind& kind : AllFormats()) {
    if (kind.name == table.format->name() || !kind.is_table(runtime, root)) continue;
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

}  // namespace lakebed
