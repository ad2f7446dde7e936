#include "lakebed/iceberg/manifest_rewrite.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <ranges>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "lakebed/iceberg/additions.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

using EntryTest = std::function<bool(const ManifestEntry&)>;

struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
using PathSet = std::unordered_set<std::string, TextHash, std::equal_to<>>;

void VisitManifest(SnapshotFiles& files, const ManifestFile& row, const EntryVisitor& visit) {
  const std::shared_ptr<const AvroFile> file = files.table().manifests.Open(files.state(), row);
  Manifest(*file, row).VisitLive(visit);
}

// Replaces each of the manifests that has an entry to remove.
FileCounts RewriteWithout(SnapshotFiles& files, const std::vector<ManifestFile*>& rows, const EntryTest& removes) {
  std::vector<FileCounts> counts(rows.size());
  files.ParallelFor(rows.size(), [&](size_t index) {
    ManifestFile& row = *rows[index];
    FileCounts& removed = counts[index];
    VisitManifest(files, row, [&](const ManifestEntry& entry) {
      if (removes(entry)) removed.Count(entry.content, entry.record_count, entry.size, entry.content_size);
    });
    if (removed.data_files + removed.delete_files == 0) return;
    ManifestWriter writer = files.NewManifest(row.spec_id, row.holds_deletes);
    VisitManifest(files, row, [&](const ManifestEntry& entry) {
      writer.Copy(entry, removes(entry) ? EntryStatus::kDeleted : EntryStatus::kExisting);
    });
    row = files.Write(writer);
  });
  FileCounts total;
  for (const FileCounts& part : counts) total.Add(part);
  return total;
}

std::vector<ManifestFile*> ManifestsWhere(ManifestList& manifests,
                                          const std::function<bool(const ManifestFile&)>& test) {
  std::vector<ManifestFile*> rows;
  for (ManifestFile& row : manifests) {
    if (test(row)) rows.push_back(&row);
  }
  return rows;
}

FileCounts RemoveDataFiles(SnapshotFiles& files, const FileSet& removed, ManifestList& manifests) {
  PathSet paths;
  PathSet homes;
  for (const DataFile& file : removed) {
    paths.insert(StoredPathOf(file, files.state()));
    homes.insert(file.origin ? *EntryOrigin::Of(file)->manifest : "");
  }
  // Another writer may have merged the manifests that listed the files, and then any may hold them.
  std::vector<ManifestFile*> rows =
      ManifestsWhere(manifests, [&](const auto& row) { return homes.contains(row.path); });
  if (rows.size() < homes.size()) rows = ManifestsWhere(manifests, [](const auto& row) { return !row.holds_deletes; });
  const FileCounts counts = RewriteWithout(files, rows, [&](const auto& entry) { return paths.contains(entry.path); });
  if (std::cmp_less(counts.data_files, paths.size())) {
    throw Error(ErrorKind::kConflict, "Another commit has removed a file of the table in ",
                files.state().locations().root(), " that this one replaces. Nothing was committed; run it again.");
  }
  return counts;
}

int64_t OldestDataSequenceNumber(const ManifestList& manifests) {
  int64_t oldest = std::numeric_limits<int64_t>::max();
  for (const ManifestFile& row : manifests) {
    if (!row.holds_deletes && row.MayHaveLiveFiles()) oldest = std::min(oldest, row.min_sequence_number);
  }
  return oldest;
}

FileCounts RemoveDeleteFiles(SnapshotFiles& files, const Change& change, ManifestList& manifests) {
  PathSet targets;
  for (const DataFile& file : change.removed) {
    if (!file.deletes_id.empty()) targets.insert(StoredPathOf(file, files.state()));
  }
  for (const RowDeletion& deletion : change.deletions) {
    if (!deletion.file.deletes_id.empty()) targets.insert(StoredPathOf(deletion.file, files.state()));
  }
  // A delete that is older than every data file applies to none.
  const int64_t oldest_data = change.removed.empty() ? 0 : OldestDataSequenceNumber(manifests);
  const std::vector<ManifestFile*> rows = ManifestsWhere(manifests, [&](const ManifestFile& row) {
    return row.holds_deletes && (!targets.empty() || row.min_sequence_number < oldest_data);
  });
  return RewriteWithout(files, rows, [&](const ManifestEntry& entry) {
    const std::optional<std::string_view> target = entry.TargetPath();
    return entry.sequence_number < oldest_data || (target && targets.contains(*target));
  });
}

// Manifests of one spec and content that would become one, newest first.
struct MergeBin {
  std::vector<size_t> members;
  int64_t bytes = 0;
  int64_t entries = 0;
};

// A bin does not take a manifest that is much larger than the bin, so large ones wait for others of their size.
std::vector<MergeBin> ChooseMerges(const ManifestList& manifests, const std::vector<size_t>& group,
                                   const MergePolicy& policy, bool merges_all) {
  constexpr int64_t kAlwaysWorthCopying = 500;
  std::vector<MergeBin> chosen;
  MergeBin bin;
  const auto close = [&](bool is_full) {
    if (std::ssize(bin.members) >= (is_full ? 2 : policy.min_count)) chosen.push_back(bin);
    bin = {};
  };
  for (const size_t index : group) {
    const ManifestFile& row = manifests[index];
    if (row.length < 0 || row.length > policy.target_size / 2) continue;
    if (!merges_all && row.files.Live() / 2 > std::max(kAlwaysWorthCopying, bin.entries)) {
      close(false);
    } else if (row.length > policy.target_size - bin.bytes) {
      close(true);
    }
    bin.members.push_back(index);
    bin.bytes += row.length;
    bin.entries = WrappingSum(bin.entries, row.files.Live());
  }
  close(false);
  return chosen;
}

ManifestFile Merge(SnapshotFiles& files, const ManifestList& manifests, const MergeBin& bin) {
  std::vector<std::shared_ptr<const AvroFile>> contents(bin.members.size());
  files.ParallelFor(contents.size(), [&](size_t i) {
    contents[i] = files.table().manifests.Open(files.state(), manifests[bin.members[i]]);
  });
  const ManifestFile& newest = manifests[bin.members.front()];
  ManifestWriter writer = files.NewManifest(newest.spec_id, newest.holds_deletes);
  for (size_t i = contents.size(); i-- > 0;) {
    Manifest(*contents[i], manifests[bin.members[i]]).VisitLive([&](const ManifestEntry& entry) {
      writer.Copy(entry, EntryStatus::kExisting);
    });
  }
  return files.Write(writer);
}

}  // namespace

ManifestList LiveManifestsOf(SnapshotFiles& files, const ManifestList& parent) {
  ManifestList manifests = parent;
  const std::vector<ManifestFile*> uncounted = ManifestsWhere(manifests, [](const auto& row) { return !row.counted; });
  files.ParallelFor(uncounted.size(), [&](size_t index) {
    ManifestFile& row = *uncounted[index];
    row.files = row.rows = {};
    VisitManifest(files, row, [&](const ManifestEntry& entry) {
      const bool is_added = entry.status == EntryStatus::kAdded;
      ++(is_added ? row.files.added : row.files.existing);
      int64_t& rows = is_added ? row.rows.added : row.rows.existing;
      rows = WrappingSum(rows, entry.record_count);
    });
    row.counted = true;
  });
  std::erase_if(manifests, [](const ManifestFile& row) { return !row.MayHaveLiveFiles(); });
  return manifests;
}

FileCounts RemoveEntries(SnapshotFiles& files, const Change& change, ManifestList& manifests) {
  FileCounts counts = RemoveDataFiles(files, change.removed, manifests);
  counts.Add(RemoveDeleteFiles(files, change, manifests));
  return counts;
}

void MergeManifests(SnapshotFiles& files, ManifestList& manifests, bool merges_all) {
  const TableState& state = files.state();
  MergePolicy policy = MergePolicyOf(state.file().properties);
  if (merges_all) policy = {.min_count = 2, .target_size = policy.target_size};
  if (!policy.enabled || std::ssize(manifests) < policy.min_count) return;
  std::map<std::pair<bool, int32_t>, std::vector<size_t>> groups;
  for (size_t index = 0; index < manifests.size(); ++index) {
    const ManifestFile& row = manifests[index];
    // A manifest that this commit wrote records what it removed, which merging would drop.
    const bool is_new = row.sequence_number == kInheritedSequenceNumber;
    if (!is_new && state.PartitionTypeOf(state.CurrentLayout(), row.spec_id).IsWritable()) {
      groups[{row.holds_deletes, row.spec_id}].push_back(index);
    }
  }
  for (const auto& [kind, group] : groups) {
    if (std::ssize(group) < policy.min_count) continue;
    for (const MergeBin& bin : ChooseMerges(manifests, group, policy, merges_all)) {
      ManifestFile merged = Merge(files, manifests, bin);
      for (const size_t index : bin.members) manifests[index].path.clear();
      manifests[bin.members.back()] = std::move(merged);
    }
  }
  std::erase_if(manifests, [](const ManifestFile& row) { return row.path.empty(); });
}

}  // namespace lakebed::iceberg
