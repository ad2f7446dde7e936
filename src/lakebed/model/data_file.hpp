#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/model/schema.hpp"

namespace lakebed {

// What is known of one primitive field over a file's physical rows, deleted ones included. Anything may be unknown.
struct ColumnStats {
  // Bounds of the values that are neither NULL nor NaN, in the field's current type; a NULL bound is unknown. They
  // are true bounds: the format widens stored ones that its writers may have cut or rounded, or drops them.
  Value lower;
  Value upper;
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
  // NULLs and NaNs included.
  std::optional<int64_t> value_count;
};

using FileStats = std::map<FieldId, ColumnStats>;

// The format's own record of a committed file, with which it finds the file's deletes and later removes it.
struct FileOrigin {
  virtual ~FileOrigin() = default;
};

struct DataFile {
  // Absolute and unescaped, ready for `Storage`. It identifies the file within a snapshot.
  std::string path;
  int64_t size = 0;
  // Physical rows, deleted ones included. Always known for a file that Lakebed wrote.
  std::optional<int64_t> row_count;
  int32_t spec_id = 0;
  // One value for each field of the spec, in the transform's result type.
  std::vector<Value> partition;
  // Of a new file, every primitive field's. Of a listed file, at least those that the `FileFilter` asked for.
  FileStats stats;

  // Names the deletes that apply to the file; empty when none do. Equal ids for one path mean equal deleted rows.
  std::string deletes_id;
  // How many rows those delete, when that is known without reading them.
  std::optional<int64_t> deleted_count = 0;

  // Row lineage of rows that do not store their own: the first row's id, and the commit that added the file.
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> sequence_number;

  // Null until the file is committed.
  std::shared_ptr<const FileOrigin> origin;

  std::optional<int64_t> LiveRows() const {
    return row_count && deleted_count ? std::optional(*row_count - *deleted_count) : std::nullopt;
  }
};

using FileSet = std::vector<DataFile>;

}  // namespace lakebed
