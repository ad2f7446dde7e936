#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lakebed/iceberg/manifest.hpp"
#include "lakebed/iceberg/puffin.hpp"
#include "lakebed/iceberg/table_state.hpp"

namespace lakebed::iceberg {

// Position delete files whose names end so hold no position twice, so that their row counts can be trusted.
inline constexpr std::string_view kOwnDeletesEnding = "-lakebed-deletes.parquet";

// A position delete file, an equality delete file or a deletion vector.
struct DeleteFile {
  DeleteFile(const ManifestEntry& entry, const TableState& state, const Layout& layout, int32_t spec_id);

  // How many rows it takes from a data file that has no other deletes, if that is known without reading it.
  std::optional<int64_t> ExactCount() const;

  FileContent content;
  std::string path;
  // Empty for the formats that Lakebed reads.
  std::string foreign_format;
  int64_t size;
  int64_t record_count;
  int64_t sequence_number;
  std::optional<BlobRange> vector;
  // Tells it from every other delete file and vector of the table.
  uint64_t fingerprint;

  // Stored paths: of the only data file that it is for, or else bounds of those that it may be for.
  std::optional<std::string> target;
  std::optional<std::string> lowest_target;
  std::optional<std::string> highest_target;
  // `PartitionType::Key`. Empty when it has a target, or applies to every partition.
  std::string partition;

  // Of an equality delete file, ordered by id.
  std::vector<TypedField> key;
  FileStats key_stats;
};

using DeleteFiles = std::vector<std::shared_ptr<const DeleteFile>>;

// Finds the delete files that apply to a data file.
class DeleteIndex {
 public:
  DeleteIndex() = default;
  explicit DeleteIndex(DeleteFiles files);

  const DeleteFiles& files() const { return files_; }
  DeleteFiles For(const ManifestEntry& data_file, const PartitionType& type, const std::vector<Value>& partition) const;

 private:
  DeleteFiles files_;
  // Both point into `files_`.
  std::unordered_map<std::string_view, DeleteFiles> by_target_;
  std::unordered_map<std::string_view, DeleteFiles> by_partition_;
  std::vector<TypedField> key_fields_;
};

// For `DataFile::deletes_id` and `deleted_count`.
std::string DeletesId(const DeleteFiles& deletes);
std::optional<int64_t> DeletedCount(const DeleteFiles& deletes);

}  // namespace lakebed::iceberg
