#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/table/inventory.hpp"

// Which snapshots a retention keeps, and what their expiry does to the metadata.
namespace lakebed::iceberg {

struct Lifetimes {
  // For each snapshot, as `Need::until`.
  std::unordered_map<Version, Millis> until;
  // Those that are past their own retention, each with its snapshot.
  std::map<std::string, Version> expired_refs;
};

Lifetimes LifetimesOf(const TableState& state, const InventoryRequest& request, Millis now);

struct StatisticsFile {
  Version snapshot_id = 0;
  // As stored.
  std::string path;
  int64_t size = -1;
};

std::vector<StatisticsFile> StatisticsFilesOf(const TableState& state);

void ApplyExpiry(const Maintenance& expiry, const TableState& base, MetadataFile& next);

}  // namespace lakebed::iceberg
