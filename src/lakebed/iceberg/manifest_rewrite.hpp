#pragma once

#include "lakebed/iceberg/snapshot_files.hpp"
#include "lakebed/iceberg/summary.hpp"
#include "lakebed/model/change.hpp"

// What a new snapshot does to the manifests that it takes over from its parent.
namespace lakebed::iceberg {

// Leaves out those with no live file, and counts the entries of those that a version 1 writer did not.
ManifestList LiveManifestsOf(SnapshotFiles& files, const ManifestList& parent);

// Marks as deleted the change's removed files, and the delete files that it supersedes or leaves with nothing to
// delete from. Throws kConflict when a removed file is not there.
FileCounts RemoveEntries(SnapshotFiles& files, const Change& change, ManifestList& manifests);

// Merges small manifests once they have piled up, in a way that copies each entry only a few times in its life. With
// `merges_all`, it merges all that are small.
void MergeManifests(SnapshotFiles& files, ManifestList& manifests, bool merges_all);

}  // namespace lakebed::iceberg
