#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "lakebed/delta/actions.hpp"
#include "lakebed/delta/log_folder.hpp"

namespace lakebed::delta {

// Sorts batches into the order of the log: the file that they came from, then their first row.
using BatchPosition = std::pair<size_t, int64_t>;
// The actions are valid during the call.
using BatchVisitor = std::function<void(std::span<const FileAction> actions, BatchPosition position)>;

enum class Order : uint8_t {
  kAny,  // Batches come from several threads at once.
  kLog,
};

// Visits a list in batches, with positions from `{file, 0}` on.
void VisitInBatches(const FileActionList& list, size_t file, const BatchVisitor& visit);

// A checkpoint of any kind. Its file actions stay in its files, unless it is asked for them again and they are few
// enough to keep. Safe to share between threads.
class Checkpoint {
 public:
  // Reads what is not about files.
  Checkpoint(const LogFolder& folder, const CheckpointFiles& files);

  Version version() const { return version_; }
  const std::string& path() const { return path_; }
  const TableState& state() const { return state_; }
  // Its parts and sidecars.
  const std::vector<FileInfo>& parquet_files() const { return parquet_files_; }
  // About how many actions it has.
  int64_t EstimatedSize() const;

  void VisitAdds(Order order, const BatchVisitor& visit) const;
  void VisitRemoves(const BatchVisitor& visit) const { VisitStored(true, Order::kLog, visit); }
  // Throws kCorrupt unless every action can be read.
  void ReadWhole() const;

 private:
  using KeptAdds = std::map<BatchPosition, FileActionList>;

  void ReadState(const FileInfo& part, const Schema& schema, Actions& actions) const;
  void VisitStored(bool removes, Order order, const BatchVisitor& visit) const;
  void VisitParquet(size_t index, bool removes, Order order, const BatchVisitor& visit) const;

  Runtime& runtime_;
  Version version_;
  std::string path_;
  // This object's own, so that another reads what the store has then.
  std::string cache_tag_;
  TableState state_;
  std::vector<FileInfo> parquet_files_;
  // Those of a checkpoint in JSON.
  FileActionList json_adds_;
  FileActionList json_removes_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const KeptAdds> kept_;
  // What the adds would take in memory; known after the first visit.
  mutable std::optional<size_t> add_bytes_;
};

}  // namespace lakebed::delta
