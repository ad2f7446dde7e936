#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed::delta {

// Where a file's deletion vector is.
struct VectorDescriptor {
  // Empty when the file has none.
  std::string_view storage_type;
  std::string_view location;
  std::optional<int64_t> offset;
  int64_t size = 0;
  int64_t cardinality = 0;

  explicit operator bool() const { return !storage_type.empty(); }
  std::string Id() const;
};

// An `add`, `remove` or `cdc` action. It owns none of its text.
struct FileAction {
  bool removes = false;
  bool changes_rows = true;
  // A `remove` may leave out size and partition values.
  bool complete = true;
  // The commit that it came from, or the last of those that its log file sums up.
  Version version = 0;
  std::string_view uri;
  int64_t size = 0;
  // When the file was written or removed.
  Millis time = 0;
  // Both as `PackEntry` makes them.
  std::string_view partition_values;
  std::string_view tags;
  // JSON; empty when there are none.
  std::string_view stats;
  VectorDescriptor vector;
  std::optional<int64_t> base_row_id;
  std::optional<int64_t> row_version;
  std::string_view clustering_provider;
};

// The log tells files apart by path and deletion vector. Overwrites `key`, and returns it.
const std::string& KeyOf(const std::string& root, const FileAction& action, std::string& key);

// A map of texts as one string.
struct PackedEntry {
  std::string_view key;
  std::optional<std::string_view> value;
};
void PackEntry(const PackedEntry& entry, std::string& map);
// Takes the first entry off a map that is not empty.
PackedEntry TakeEntry(std::string_view& map);

// File actions packed end to end, at some 25 bytes each beyond their text.
class FileActionList {
 public:
  void Add(const FileAction& action);
  void AddAll(const FileActionList& other);
  void ShrinkToFit() { bytes_.shrink_to_fit(); }

  size_t size() const { return size_; }
  size_t bytes() const { return bytes_.size(); }

  // Calls `visit(action, record)` in order. A record can be unpacked until the list is changed or moved.
  template <typename Visit>
  void ForEach(Visit&& visit) const {
    for (const char* next = bytes_.data(); next != bytes_.data() + bytes_.size();) {
      const char* record = next;
      visit(TakeAction(next), record);
    }
  }
  static FileAction Unpack(const char* record) { return TakeAction(record); }
  FileAction front() const { return Unpack(bytes_.data()); }

 private:
  static FileAction TakeAction(const char*& next);

  std::string bytes_;
  size_t size_ = 0;
};

// A copy of one action that owns its text.
class OwnedAction : public FileOrigin {
 public:
  explicit OwnedAction(const FileAction& action) { packed_.Add(action); }

  // The action that listed the file; nothing if it is not committed yet.
  static std::optional<FileAction> Of(const DataFile& file);
  FileAction action() const { return packed_.front(); }

 private:
  FileActionList packed_;
};

}  // namespace lakebed::delta
