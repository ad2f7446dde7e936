#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lakebed/iceberg/metadata_file.hpp"
#include "lakebed/iceberg/partition_type.hpp"

namespace lakebed::iceberg {

// Translates between the paths that metadata stores and those where the files lie, which differ in spelling, and for a
// table that was moved also in their folder.
class Locations {
 public:
  // `location` is as the metadata records it; `root` is the canonical folder where the table was found.
  Locations(std::string_view location, std::string root);

  const std::string& root() const { return root_; }
  bool was_moved() const { return canonical_location_ != root_; }

  std::string Actual(std::string_view stored) const;
  std::string Stored(const std::string& actual) const;
  // Where new files of a kind go, `data` or `metadata`.
  std::string Directory(const std::string& kind, const Properties& properties) const;

 private:
  std::string root_;
  std::string location_;
  std::string canonical_location_;
};

// The table as one of its schemas sees it.
struct Layout {
  int32_t schema_id = 0;
  TableMetadata metadata;
  std::map<int32_t, PartitionType> partition_types;
};

// One metadata file of a table, and what is derived from it. Immutable, and safe to share between threads.
class TableState {
 public:
  // `first_bytes` is the start of the file as it is stored.
  TableState(MetadataFile file, std::string path, std::string root, std::string_view first_bytes = "");

  const MetadataFile& file() const { return file_; }
  const std::string& path() const { return path_; }
  const Locations& locations() const { return locations_; }
  // Enough to tell the file from any other that is later made at its path.
  const std::string& first_bytes() const { return first_bytes_; }

  // Null when there is none.
  RecordPtr FindSnapshot(std::optional<Version> id) const;
  // Null for a ref that does not exist. Throws kCorrupt when its snapshot does not.
  RecordPtr Head(const std::string& ref) const;
  // Visits `from`, which may be null, and then its ancestors, until `visit` returns false or one has expired.
  void VisitAncestors(RecordPtr from, const std::function<bool(const RecordPtr&)>& visit) const;

  const Layout& LayoutOf(int32_t schema_id) const;
  const Layout& CurrentLayout() const { return LayoutOf(file_.current_schema_id); }
  // The schema that the snapshot was written with, as far as that is known.
  int32_t SchemaIdOf(const SnapshotRecord& snapshot) const;
  // `preferred` if it has all the fields, or else the newest schema that does. Null when none does.
  const SchemaRecord* SchemaWith(const std::vector<FieldId>& fields, int32_t preferred) const;
  // Throws kCorrupt for a spec that the table does not have.
  const PartitionType& PartitionTypeOf(const Layout& layout, int32_t spec_id) const;

 private:
  Layout MakeLayout(int32_t schema_id) const;

  MetadataFile file_;
  std::string path_;
  Locations locations_;
  std::string first_bytes_;
  Lazy<std::unordered_map<Version, RecordPtr>> snapshots_by_id_;
  mutable std::mutex layouts_mutex_;
  mutable std::map<int32_t, Layout> layouts_;
};

using StatePtr = std::shared_ptr<const TableState>;

}  // namespace lakebed::iceberg
