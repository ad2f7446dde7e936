#pragma once

#include "lakebed/delta/snapshot.hpp"

namespace lakebed::delta {

// Writes `_symlink_format_manifest/`: for each partition one file that lists its data files, as Hive, Presto and
// Athena read them. Throws kUnsupported where such a reader would see other rows than the table has.
void WriteSymlinkManifest(const DeltaSnapshot& snapshot);

}  // namespace lakebed::delta
