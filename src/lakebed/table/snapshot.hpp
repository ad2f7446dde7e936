#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lakebed/model/table_view.hpp"

namespace lakebed {

// One committed state of a table. Its files are read when they are first asked for.
class Snapshot : public TableView {
 public:
  // None for an Iceberg table or branch that has no snapshot yet. Two states of an Iceberg table can share a version,
  // since changing its schema or its refs makes no snapshot.
  virtual std::optional<Version> version() const = 0;
  // When the version was committed.
  virtual Millis timestamp() const = 0;
  // Grows with the commit order of the table's versions: the Delta version, or Iceberg's sequence number or time.
  virtual int64_t ordinal() const = 0;
  // The last batch number that the application committed, as far as this state's rows hold it.
  virtual std::optional<int64_t> LastBatch(const std::string& app_id) const = 0;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

// The files in which two snapshots differ. A file whose deletes changed is in both lists, once as each lists it.
struct FileDifference {
  FileSet before;
  FileSet after;
};

}  // namespace lakebed
