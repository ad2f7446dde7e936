#pragma once

#include "lakebed/delta/snapshot.hpp"

namespace lakebed::delta {

// A RESTORE, spelled out.
struct Restoration {
  // With the files and the metadata.
  Change change;
  // The applications' batch numbers and the clustering columns to set.
  TableState state;
};

Restoration PlanRestore(const DeltaSnapshot& base, const DeltaSnapshot& target, const Change& change);

}  // namespace lakebed::delta
