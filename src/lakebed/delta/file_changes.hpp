#pragma once

#include <deque>
#include <string>
#include <vector>

#include "lakebed/delta/deletion_vector.hpp"
#include "lakebed/delta/snapshot.hpp"
#include "lakebed/delta/stats_writer.hpp"

namespace lakebed::delta {

// The file actions that make up a `Change`, which must outlive it.
class FileChanges {
 public:
  FileChanges(const LogFolder& folder, const Definition& definition, const std::vector<const Field*>& clustering,
              const Change& change, Millis now);

  // The file that holds the new deletion vectors; empty when there are none. `location` must outlive this.
  const std::string& vector_bytes() const { return vectors_.bytes(); }
  void PlaceVectors(std::string_view location);

  // Adds again, as no change of rows, each of `base`'s files that stays and has no row ids.
  void AddAgainWithoutRowIds(const DeltaSnapshot& base);
  // Numbers the rows of the added files that have no ids, and returns the new high-water mark.
  int64_t AssignRowIds(int64_t high_water_mark, Version version);

  size_t size() const { return adds_.size() + removes_.size(); }
  // Those about files, under the names that Spark uses for the operation.
  void AddMetrics(Operation& operation) const;
  void Write(JsonWriter& json) const;

 private:
  FileAction AddOf(const DataFile& file);
  FileAction NewFileAction(const DataFile& file);
  void Remove(const DataFile& file);
  void AttachVector(const RowDeletion& deletion, FileAction& add);
  void CancelOut();
  int64_t RowCountOf(const FileAction& action) const;
  std::string_view Keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  const LogFolder& folder_;
  const Definition& definition_;
  const Change& change_;
  Millis now_;
  StatsWriter stats_;
  VectorFile vectors_;
  std::vector<FileAction> removes_;
  std::vector<FileAction> adds_;
  std::vector<FileAction> change_files_;
  // What the actions refer to, beyond the change's own files.
  std::deque<std::string> texts_;
  std::deque<OwnedAction> copies_;
};

}  // namespace lakebed::delta
