#pragma once

#include <memory>
#include <string>

#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/publisher.hpp"

namespace lakebed::iceberg {

struct ListedHead;

// Knows which metadata file is a table's current one, and how the next is named. Safe to share between threads.
class MetadataStore {
 public:
  virtual ~MetadataStore() = default;

  // Null when there is no table. The same pointer while nothing has changed.
  virtual StatePtr Current() = 0;
  // The state that was current at the time of the listing. Null if the listing does not settle that.
  virtual StatePtr LoadListed(const ListedHead& listed) { return nullptr; }
  // The table's folder, or where it would be created.
  virtual std::string Root() = 0;
  // Null for a table that is committed to by path.
  virtual std::shared_ptr<Registration> registration() const { return nullptr; }

  // Throws kUnsupported unless the table can be committed to through this store.
  virtual void CheckWritable(const TableState& base) const = 0;
  // `base` is null for a new table.
  virtual std::string NextPath(const TableState* base, const MetadataFile& next) = 0;
  // As `Format::StillHolds`.
  virtual bool StillHolds(const TableState& base) = 0;
  // Whether the state's file is still at its path.
  virtual bool IsInPlace(const TableState& state) = 0;
  virtual void Published(const StatePtr& state) = 0;
  // The files to delete for one that has dropped off the metadata log, in order.
  virtual std::vector<std::string> Retired(const std::string& path) const { return {path}; }
};

// A folder with `metadata/vN.metadata.json` and a version hint, or one metadata file.
std::unique_ptr<MetadataStore> OpenPathStore(Runtime& runtime, std::string path);
bool HasMetadata(Runtime& runtime, const std::string& path);

std::unique_ptr<MetadataStore> OpenCatalogStore(Runtime& runtime, std::shared_ptr<Registration> registration,
                                                std::string new_root);

}  // namespace lakebed::iceberg
