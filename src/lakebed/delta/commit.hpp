#pragma once

#include <memory>
#include <string>

#include "lakebed/delta/snapshot.hpp"
#include "lakebed/table/publisher.hpp"

namespace lakebed::delta {

struct DeltaCommit : PreparedCommit {
  // Null when it creates the table.
  DeltaSnapshotPtr base;
  std::string table_id;
  bool wants_checkpoint = false;
  // The deletion vectors that it wrote, which the next attempt may need unchanged.
  std::string vector_location;
  std::shared_ptr<const std::string> vector_bytes;
};

// As `Format::Prepare`. `restored` is the snapshot that `change.restore` names.
std::unique_ptr<DeltaCommit> PrepareCommit(const LogFolder& folder, const DeltaSnapshotPtr& base, const Change& change,
                                           const DeltaSnapshot* restored, const DeltaCommit* previous);

}  // namespace lakebed::delta
