#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lakebed/iceberg/manifest.hpp"
#include "lakebed/iceberg/metadata_file.hpp"
#include "lakebed/model/change.hpp"

// A snapshot's summary: Iceberg's counters, and what a commit of Lakebed says about itself.
namespace lakebed::iceberg {

// Only Lakebed's snapshots have this key.
inline constexpr const char* kChangeIdKey = "lakebed.id";

// Of the files that a commit adds, or removes.
struct FileCounts {
  int64_t data_files = 0;
  int64_t records = 0;
  int64_t bytes = 0;
  int64_t delete_files = 0;
  int64_t position_delete_files = 0;
  int64_t equality_delete_files = 0;
  int64_t vectors = 0;
  int64_t position_deletes = 0;
  int64_t equality_deletes = 0;

  void Count(FileContent content, int64_t record_count, int64_t size, std::optional<int64_t> vector_size);
  void Add(const FileCounts& other);
};

// With the operation, the counters, and the totals that follow from those of the parent, which may be null.
Properties MakeSummary(const Change& change, const FileCounts& added, const FileCounts& removed,
                       const SnapshotRecord* parent, std::optional<Version> replaced_head);

// For a snapshot of any engine.
CommitRecord CommitRecordOf(const SnapshotRecord& snapshot);

// Without the prefix.
Properties MembersWithPrefix(const Properties& properties, std::string_view prefix);

}  // namespace lakebed::iceberg
