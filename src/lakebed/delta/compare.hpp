#pragma once

#include "lakebed/delta/snapshot.hpp"

namespace lakebed::delta {

// As `Format::Compare`. It reads the commits in between, and the older file list only if they leave a doubt.
FileDifference CompareSnapshots(const DeltaSnapshot& from, const DeltaSnapshot& to, const FileFilter& filter);

}  // namespace lakebed::delta
