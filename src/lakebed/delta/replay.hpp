#pragma once

#include "lakebed/delta/log_folder.hpp"
#include "lakebed/delta/snapshot.hpp"

namespace lakebed::delta {

// The state at a checkpoint, ready for `ReplayTo`.
Replay ReplayFrom(const std::shared_ptr<const Checkpoint>& checkpoint);

// Goes on from `start`, which is not after `version`. Throws kCorrupt if a commit is missing or damaged.
DeltaSnapshotPtr ReplayTo(const LogFolder& folder, Replay start, Version version, const LogSurvey& survey);

}  // namespace lakebed::delta
