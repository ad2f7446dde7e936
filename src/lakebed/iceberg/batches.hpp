#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lakebed/iceberg/table_state.hpp"

// The last batch of each application. Every snapshot that Lakebed makes lists them all in its summary, so that they
// follow the rows through restores and rollbacks. Table properties repeat those of the main branch, for when other
// engines have committed on top and then expired Lakebed's snapshots.
namespace lakebed::iceberg {

using Batches = std::map<std::string, int64_t>;

// `snapshot` may be null.
Batches BatchesAt(const TableState& state, const RecordPtr& snapshot);

void WriteBatches(const Batches& batches, Properties& summary);
// `since` is the time of the main branch's new head.
void SetMainBatches(const Batches& batches, Millis since, Properties& properties);

}  // namespace lakebed::iceberg
