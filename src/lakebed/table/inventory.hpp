#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lakebed/model/change.hpp"
#include "lakebed/table/lease_record.hpp"
#include "lakebed/table/snapshot.hpp"

namespace lakebed {

// As the time until which something is wanted: whatever the retention, and under none.
inline constexpr Millis kAlways = std::numeric_limits<Millis>::max();
inline constexpr Millis kNever = std::numeric_limits<Millis>::min();

// Is told the share of the work that is done, from 0 to 1, on any thread. It throws to stop the work.
using ProgressSink = std::function<void(double)>;

enum class FileKind : uint8_t {
  kData,
  kPositionDeletes,  // Deletion vectors too.
  kEqualityDeletes,
  kChanges,
  kManifest,
  kManifestList,
  kStatistics,
  kLog,
  kOrphan,
};

// The versions that need something, as far as any retention or lease can tell them apart.
struct Need {
  // A retention keeps it if its cutoff is before this time.
  Millis until = kNever;
  // Ordinals.
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = std::numeric_limits<int64_t>::min();

  void Add(const Need& other) {
    until = std::max(until, other.until);
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

struct NeededFile {
  FileKind kind = FileKind::kData;
  bool holds_rows = false;
  Need need;
  // As the metadata records them; negative where it does not.
  int64_t size = -1;
  int64_t rows = -1;
};

struct KnownVersion {
  Version version = 0;
  int64_t ordinal = 0;
  Millis until = kNever;

  Need need() const { return {until, ordinal, ordinal}; }
};

struct Problem {
  std::string path;
  std::string text;
  Need need;
};

// Reads a file that only the format can judge, and throws kCorrupt if it is damaged.
struct FileCheck {
  std::string path;
  Need need;
  std::function<void()> run;
};

struct InventoryRequest {
  // An Iceberg snapshot is wanted until it was committed, as Spark's expiry has it, rather than until it was replaced.
  bool by_commit_time = false;
  // In place of the table's least number of versions to keep.
  std::optional<int64_t> keep_last;
  // To go whatever their age.
  std::vector<Version> unwanted;
  // Asks for `Inventory::checks`.
  bool with_checks = false;
  ProgressSink progress = [](double) {};
};

// Files of the log, or metadata files, that can go.
struct LogCut {
  // To be deleted in this order.
  std::vector<FileInfo> files;
  // Set if versions go with them: the ordinal of the oldest that stays.
  std::optional<int64_t> oldest_kept;
};

// Every file that some version of a table reaches, and which versions do. Clean-up, DESCRIBE STORAGE and VERIFY all
// work from it. It is read from the store and not from caches.
class Inventory {
 public:
  virtual ~Inventory() = default;

  // The file's entry, which now covers `need` too.
  NeededFile& Note(std::string path, FileKind kind, const Need& need) {
    NeededFile& file = files.try_emplace(std::move(path), NeededFile{.kind = kind}).first->second;
    file.need.Add(need);
    return file;
  }

  // The versions from `floor` on stay, and so do files that were written after `orphan_cutoff` and may be uncommitted.
  virtual LogCut CutLog(int64_t floor, bool has_readers, Millis orphan_cutoff) = 0;
  // Gives the versions up, so that nobody can newly come to depend on them. Returns the commit that must land first,
  // if that takes one.
  virtual std::optional<Maintenance> GiveUp(std::span<const KnownVersion> expiring) = 0;
  // Reads the table again, and visits the paths that it needs after all: for commits since the inventory, and for
  // versions that were to be given up and were not. Throws kConflict if it is another table by now.
  virtual void VisitNewlyNeeded(std::span<const KnownVersion> expiring,
                                const std::function<void(const std::string&)>& visit) = 0;

  SnapshotPtr head;
  // Those that are not given up, oldest first.
  std::vector<KnownVersion> versions;
  // By path.
  std::unordered_map<std::string, NeededFile> files;
  // What could not be read. The files that it would have named are missing above.
  std::vector<Problem> problems;
  std::vector<FileCheck> checks;
  // From this ordinal on, no version is missing from `files`.
  int64_t complete_from = kEveryVersion;
  // True where a version stays in the log, and is lost only once one of its files is. Older ones then go with it.
  bool expires_by_files = false;
  // Another table keeps its files among these, so no file can be told to be an orphan.
  bool shares_folder = false;
};

}  // namespace lakebed
