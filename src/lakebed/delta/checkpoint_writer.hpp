#pragma once

#include "lakebed/delta/snapshot.hpp"

namespace lakebed::delta {

// Both leave a file alone that is there already, and publish theirs whole or not at all.

// Also moves the hint to it.
void WriteCheckpoint(const DeltaSnapshot& snapshot);
// For the commits since the last multiple of `kCompactionInterval`, or since the checkpoint if that is later.
void WriteCompaction(const DeltaSnapshot& snapshot);

// Whether the commit that follows `base` (null: none) with so many file actions should get a checkpoint.
bool IsCheckpointDue(const DeltaSnapshot* base, const Definition& definition, size_t file_actions);

}  // namespace lakebed::delta
