#include "lakebed/table/sweep_plan.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/sums.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

// A lease tells its time by its holder's clock, and a file by the store's.
constexpr Millis kClockSkewMargin = 15 * 60 * 1000;
constexpr size_t kStatsPerTask = 256;

bool HasExpired(const Need& need, const SweepPolicy& policy) { return policy.cutoff && need.until <= *policy.cutoff; }

// Other tools keep their own files under such names. A partition column's name may look like one.
bool IsHiddenName(std::string_view name, bool is_folder) {
  const bool holds_data = is_folder && (name == "_change_data" || name.find('=') != std::string_view::npos);
  return (name.starts_with('_') || name.starts_with('.')) && !holds_data;
}

}  // namespace

bool IsHiddenBelow(std::string_view root, std::string_view path) {
  for (std::string_view part = path; part.size() > root.size(); part = ParentOf(part)) {
    if (IsHiddenName(NameOf(part), part.size() < path.size())) return true;
  }
  return false;
}

SweepPolicy SweepPolicy::Retaining(Millis retention, Millis now) {
  // Commits can be dated ahead of this clock, and no retention means none for them either.
  return {retention == 0 ? kAlways - 1 : now - retention, now - retention};
}

int64_t SweepPlan::Bytes() const { return TotalSize(files); }

SweepPlanner::SweepPlanner(const Table& table, Inventory& inventory, const std::vector<FileInfo>& listed)
    : table_(table), inventory_(inventory), now_(table.runtime.Now()) {
  const std::string root = table.format->root();
  size_t found = 0;
  for (const FileInfo& file : listed) {
    const auto entry = inventory.files.find(file.path);
    const NeededFile* needed = entry == inventory.files.end() ? nullptr : &entry->second;
    found += needed != nullptr ? 1 : 0;
    if (needed != nullptr && needed->need.until == kAlways && needed->size >= 0) {
      live_bytes_ += needed->size;
    } else if (needed != nullptr || !(inventory.shares_folder || IsHiddenBelow(root, file.path))) {
      candidates_.push_back({file, needed});
    }
  }
  if (found < inventory.files.size()) SpareNamesakes(listed);

  Storage& storage = table.runtime.storage();
  const auto stat = [&](size_t task) {
    for (size_t i = task * kStatsPerTask; i < std::min(candidates_.size(), (task + 1) * kStatsPerTask); ++i) {
      candidates_[i].file = storage.Stat(candidates_[i].file.path).value_or(FileInfo{});
    }
  };
  if (!storage.IsRemote(root))
    table.runtime.ParallelFor((candidates_.size() + kStatsPerTask - 1) / kStatsPerTask, stat);
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    const bool is_live = candidate.needed != nullptr && candidate.needed->need.until == kAlways;
    if (is_live) live_bytes_ += candidate.file.size;
    return is_live || candidate.file.path.empty();
  });
  std::ranges::sort(candidates_, {}, [](const Candidate& each) -> const std::string& { return each.file.path; });
}

// Metadata may reach a file of this folder by another way, such as a symbolic link or a second mount.
void SweepPlanner::SpareNamesakes(const std::vector<FileInfo>& listed) {
  std::unordered_set<std::string_view> paths;
  for (const FileInfo& file : listed) paths.insert(file.path);
  std::unordered_map<std::string_view, Need> unlisted;
  for (const auto& [path, file] : inventory_.files) {
    if (!paths.contains(path)) unlisted[NameOf(path)].Add(file.need);
  }
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    const auto namesake = unlisted.find(NameOf(candidate.file.path));
    // Spark gives the files of one write the same name in every partition, so a name alone keeps no committed file.
    return namesake != unlisted.end() &&
           (candidate.needed == nullptr || namesake->second.last > candidate.needed->need.last);
  });
}

Millis SweepPlanner::OrphanCutoff(Millis asked, const Protection& leases) const {
  // A holder may be reading a version that has left the metadata, whose files look like orphans.
  if (leases.floor < inventory_.complete_from || inventory_.shares_folder) return kNever;
  return std::min({asked, now_ - inventory_.head->metadata().rules.retention, leases.since - kClockSkewMargin});
}

SweepPlan SweepPlanner::Plan(const SweepPolicy& policy, const Protection& leases) const {
  SweepPlan plan;
  const auto goes = [&](const Need& need) {
    plan.is_held_back |= HasExpired(need, policy) && need.last >= leases.floor;
    return HasExpired(need, policy) && need.last < leases.floor;
  };
  const Millis orphan_cutoff = policy.orphan_cutoff ? OrphanCutoff(*policy.orphan_cutoff, leases) : kNever;
  const Millis unleased_cutoff = policy.orphan_cutoff ? OrphanCutoff(*policy.orphan_cutoff, {}) : kNever;
  int64_t last_lost = kEveryVersion;
  for (const auto& [file, needed] : candidates_) {
    if (needed == nullptr) {
      if (file.modified <= orphan_cutoff) plan.files.push_back({file.path, file.size});
      plan.is_held_back |= file.modified > orphan_cutoff && file.modified <= unleased_cutoff;
    } else if (goes(needed->need)) {
      plan.files.push_back({file.path, file.size, needed->kind, needed->need});
      last_lost = std::max(last_lost, needed->need.last);
    }
  }

  if (policy.orphan_cutoff) {
    // The log has a retention of its own, which only a longer one than the table's overrides.
    int64_t floor = leases.floor;
    if (!policy.cutoff || *policy.cutoff < now_ - inventory_.head->metadata().rules.retention - kClockSkewMargin) {
      const auto is_kept = [&](const KnownVersion& version) { return !HasExpired(version.need(), policy); };
      const auto oldest = std::ranges::find_if(inventory_.versions, is_kept);
      floor = policy.cutoff && oldest != inventory_.versions.end() ? std::min(floor, oldest->ordinal) : kEveryVersion;
    }
    LogCut cut = inventory_.CutLog(floor, leases != Protection(), orphan_cutoff);
    for (FileInfo& file : cut.files) plan.files.push_back({std::move(file.path), file.size, FileKind::kLog});
    if (cut.oldest_kept) last_lost = std::max(last_lost, *cut.oldest_kept - 1);
  }

  for (const KnownVersion& version : inventory_.versions) {
    if (inventory_.expires_by_files ? version.ordinal <= last_lost : goes(version.need())) {
      plan.expiring.push_back(version);
    }
  }
  return plan;
}

void SweepPlanner::CheckSound(const SweepPolicy& policy, const Protection& leases) const {
  for (const Problem& problem : inventory_.problems) {
    if (HasExpired(problem.need, policy) && problem.need.last < leases.floor) continue;
    throw Error(ErrorKind::kCorrupt, "Cannot tell which files table ", table_.name,
                " needs, so none was deleted: ", problem.text,
                ". VERIFY TABLE lists the damage. Repair it, or let the versions that it affects expire.");
  }
}

int64_t SweepPlanner::BytesWantedBetween(Millis earliest, Millis latest) const {
  int64_t bytes = latest == kAlways ? live_bytes_ : 0;
  for (const auto& [file, needed] : candidates_) {
    if (needed != nullptr && needed->need.until > earliest && needed->need.until <= latest) bytes += file.size;
  }
  return bytes;
}

Version VersionAtOrdinal(const Inventory& inventory, int64_t ordinal) {
  // Such a log numbers its versions, and still knows those that were given up.
  if (inventory.expires_by_files || inventory.versions.empty()) return std::max<int64_t>(ordinal, 0);
  const auto found = std::ranges::lower_bound(inventory.versions, ordinal, {}, &KnownVersion::ordinal);
  return (found == inventory.versions.end() ? inventory.versions.back() : *found).version;
}

}  // namespace lakebed
