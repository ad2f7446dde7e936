#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lakebed/iceberg/manifest_list.hpp"

namespace lakebed::iceberg {

enum class EntryStatus : uint8_t { kExisting, kAdded, kDeleted };
enum class FileContent : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// The columns of a position delete file.
inline constexpr FieldId kDeletedPathId = 2147483546;
inline constexpr FieldId kDeletedPositionId = 2147483545;

// A field whose statistics are wanted.
struct TypedField {
  FieldId id = 0;
  LogicalType type;
};

// One entry of a manifest, with what it inherits filled in. It points into the manifest's bytes, and leaves partition
// and statistics encoded, so that an entry that is skipped or copied costs no allocation.
struct ManifestEntry {
  std::string_view manifest_path;
  EntryStatus status = EntryStatus::kAdded;
  int64_t snapshot_id = 0;
  int64_t sequence_number = 0;
  std::optional<int64_t> file_sequence_number;

  FileContent content = FileContent::kData;
  // As stored.
  std::string_view path;
  std::string_view format;
  AvroSlice partition;
  int64_t record_count = -1;
  int64_t size = -1;
  AvroSlice column_sizes;
  AvroSlice value_counts;
  AvroSlice null_counts;
  AvroSlice nan_counts;
  AvroSlice lower_bounds;
  AvroSlice upper_bounds;
  std::optional<std::string_view> key_metadata;
  AvroSlice split_offsets;
  AvroSlice equality_ids;
  std::optional<int64_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string_view> referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;

  bool HasFormat(std::string_view lower_case_name) const;
  // Sets every field of `fields` in `stats`, to unknown if need be.
  void DecodeStats(std::span<const TypedField> fields, FileStats& stats) const;
  std::optional<std::string_view> Bound(const AvroSlice& bounds, FieldId field) const;
  // The one data file that a position delete file or a deletion vector is for, if it is for only one.
  std::optional<std::string_view> TargetPath() const;
  std::vector<int64_t> Numbers(const AvroSlice& list) const;

  // Call `visit(id, count)` or `visit(id, bytes)` for each pair of a map.
  template <typename Visit>
  void ForEachCount(const AvroSlice& map, const Visit& visit) const {
    ForEachPair(map, visit, [](AvroDecoder& decoder, const AvroType& type) { return decoder.OptionalLong(type); });
  }
  template <typename Visit>
  void ForEachBound(const AvroSlice& map, const Visit& visit) const {
    ForEachPair(map, visit, [](AvroDecoder& decoder, const AvroType& type) { return decoder.OptionalBytes(type); });
  }

 private:
  template <typename Visit, typename ReadValue>
  void ForEachPair(const AvroSlice& map, const Visit& visit, const ReadValue& read_value) const {
    if (map.type == nullptr) return;
    AvroDecoder decoder(map.bytes, manifest_path);
    decoder.ForEachItem(*map.type, [&](const AvroType& item) {
      const AvroType& pair = decoder.Branch(item);
      if (pair.kind != AvroType::Kind::kRecord || pair.children.size() != 2) decoder.Fail("a map is malformed");
      const std::optional<int64_t> id = decoder.OptionalLong(*pair.children[0].type);
      const auto value = read_value(decoder, *pair.children[1].type);
      if (id && value) visit(static_cast<FieldId>(*id), *value);
    });
  }
};

using EntryVisitor = std::function<void(const ManifestEntry&)>;

// A manifest's entries, as one row of a manifest list sees them. Both arguments must outlive it.
class Manifest {
 public:
  Manifest(const AvroFile& file, const ManifestFile& row) : file_(file), row_(row) {}

  // Parts can be visited at the same time.
  size_t part_count() const;
  // Leaves out DELETED entries. An entry is valid during the call.
  void VisitLive(size_t part, const EntryVisitor& visit) const;
  void VisitLive(const EntryVisitor& visit) const;

 private:
  void VisitParts(size_t first, size_t end, const EntryVisitor& visit) const;

  const AvroFile& file_;
  const ManifestFile& row_;
};

}  // namespace lakebed::iceberg
