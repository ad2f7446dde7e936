#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/iceberg/manifest.hpp"
#include "lakebed/iceberg/puffin.hpp"

namespace lakebed::iceberg {

// A data file, delete file or deletion vector that a commit adds.
struct NewFile {
  FileContent content = FileContent::kData;
  // With the path and the statistics as they are to be stored.
  DataFile file;
  std::optional<std::string> referenced_data_file;
  std::optional<BlobRange> vector;
  bool is_orc = false;
};

struct ManifestContext {
  int format_version = 2;
  int64_t snapshot_id = 0;
  // A schema that has the spec's sources.
  int32_t schema_id = 0;
  std::string_view schema_json;
};

// Stands in a new manifest's row for the sequence number of the commit, which each attempt chooses anew.
inline constexpr int64_t kInheritedSequenceNumber = -1;

// Builds one manifest in memory. The partition type and the schema's JSON must outlive it.
class ManifestWriter {
 public:
  ManifestWriter(const ManifestContext& context, const PartitionType& partition_type, bool holds_deletes);

  void Add(const NewFile& added);
  // Copies a live entry of another manifest of the same spec, as `kExisting` or `kDeleted`.
  void Copy(const ManifestEntry& entry, EntryStatus status);

  size_t size() { return file_.size(); }
  bool empty() const { return row_.files.Live() + row_.files.deleted == 0; }

  struct Result {
    // Without its path.
    ManifestFile row;
    std::string bytes;
  };
  Result Finish();

 private:
  struct Range {
    bool has_null = false;
    bool has_nan = false;
    Value lower;
    Value upper;
  };

  void BeginEntry(const ManifestEntry& entry);
  void EndEntry(const ManifestEntry& entry);
  void SetPartition(const std::vector<Value>& partition);

  const ManifestContext context_;
  const PartitionType& partition_type_;
  AvroFileWriter file_;
  ManifestFile row_;
  std::vector<Range> ranges_;
  std::string partition_bytes_;
};

}  // namespace lakebed::iceberg
