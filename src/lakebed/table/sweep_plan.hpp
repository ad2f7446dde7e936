#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/table/inventory.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed {

// Whether the file's name, or that of a folder between it and `root`, makes clean-up leave it alone.
bool IsHiddenBelow(std::string_view root, std::string_view path);

// Lists the files in the table's folder that a clean-up may consider: no other table's, and none of its log. Sizes
// and times are needed only where the store is remote.
using FolderLister = std::function<std::vector<FileInfo>()>;

struct SweepPolicy {
  // Versions that are wanted until this time or less long expire. Nothing: none do.
  std::optional<Millis> cutoff;
  // Files that no version reaches go if they were written by this time, and are older than the table's retention
  // too. So does what has expired of the log. Nothing: neither does.
  std::optional<Millis> orphan_cutoff;

  // VACUUM's.
  static SweepPolicy Retaining(Millis retention, Millis now);
};

struct DoomedFile {
  std::string path;
  int64_t size = 0;
  FileKind kind = FileKind::kOrphan;
  // Empty for an orphan or a file of the log.
  Need need;
};

struct SweepPlan {
  // The log's come last, in the order in which they must go.
  std::vector<DoomedFile> files;
  // Oldest first.
  std::vector<KnownVersion> expiring;
  // Whether leases keep anything that would otherwise go.
  bool is_held_back = false;

  int64_t Bytes() const;
};

// Decides what a clean-up deletes. It is the one place that does, so what is foretold is what happens.
class SweepPlanner {
 public:
  // The inventory must outlive it.
  SweepPlanner(const Table& table, Inventory& inventory, const std::vector<FileInfo>& listed);

  SweepPlan Plan(const SweepPolicy& policy, const Protection& leases) const;
  // Throws kCorrupt if something that the policy keeps could not be read, since its files would pass for orphans.
  void CheckSound(const SweepPolicy& policy, const Protection& leases) const;
  // The bytes of the files that are wanted until after `earliest`, but not after `latest`.
  int64_t BytesWantedBetween(Millis earliest, Millis latest) const;

 private:
  struct Candidate {
    FileInfo file;
    // Null for an orphan.
    const NeededFile* needed = nullptr;
  };

  void SpareNamesakes(const std::vector<FileInfo>& listed);
  Millis OrphanCutoff(Millis asked, const Protection& leases) const;

  const Table& table_;
  Inventory& inventory_;
  Millis now_;
  std::vector<Candidate> candidates_;
  // Of the files that are wanted always, which are no candidates.
  int64_t live_bytes_ = 0;
};

// The version that has this ordinal, or else the next after it.
Version VersionAtOrdinal(const Inventory& inventory, int64_t ordinal);

}  // namespace lakebed
