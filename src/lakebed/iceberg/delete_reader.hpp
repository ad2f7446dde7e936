#pragma once

#include <map>
#include <memory>
#include <string>

#include "lakebed/iceberg/delete_index.hpp"
#include "lakebed/iceberg/equality_keys.hpp"
#include "lakebed/iceberg/file_cache.hpp"
#include "lakebed/storage/runtime.hpp"

namespace lakebed::iceberg {

// What a listed file's manifest entry says beyond the `DataFile`.
struct EntryOrigin : FileOrigin {
  // Both as stored.
  std::string path;
  std::shared_ptr<const std::string> manifest;
  DeleteFiles deletes;

  // Null for a file that is not committed.
  static const EntryOrigin* Of(const DataFile& file) { return static_cast<const EntryOrigin*>(file.origin.get()); }
};

// The columns of a position delete file.
Schema PositionDeleteSchema();

// Turns deletes of every kind into row positions, and reads each delete file once. Safe to share between threads.
class DeleteReader {
 public:
  explicit DeleteReader(Runtime& runtime);

  RowSet DeletedRows(const TableState& state, const Layout& layout, const DataFile& file);

 private:
  // By the stored path of the data file.
  using Positions = std::map<std::string, RowSet, std::less<>>;

  Positions ReadPositions(const DeleteFile& deletes);
  RowSet MatchingRows(const KeyColumns& columns, const DeleteFiles& deletes, const Layout& layout,
                      const DataFile& file);
  KeyList ReadKeys(const KeyColumns& columns, const DeleteFile& deletes);

  Runtime& runtime_;
  FileCache<Positions> positions_;
  FileCache<KeyList> key_lists_;
  FileCache<KeySet> key_sets_;
  FileCache<RowSet> matches_;
};

}  // namespace lakebed::iceberg
