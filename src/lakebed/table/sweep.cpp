#include "lakebed/table/sweep.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/leases.hpp"

namespace lakebed {
namespace {

// Another clean-up may delete a file just as it is to be read.
constexpr int kInventoryAttempts = 3;
constexpr double kInventoryShare = 0.5;
constexpr size_t kDeletionsAtOnce = 16000;
// A store deletes so few in the order given, or in one request.
constexpr size_t kLogDeletionsAtOnce = 256;

// Hadoop keeps a checksum beside each file that it writes to a disk.
void DeleteChecksums(Storage& storage, std::span<const std::string> paths) {
  if (storage.IsRemote(paths.front())) return;
  std::vector<std::string> checksums;
  for (const std::string& path : paths) {
    checksums.push_back(JoinPath(ParentOf(path), "." + std::string(NameOf(path)) + ".crc"));
  }
  storage.Delete(checksums);
}

}  // namespace

void DeleteInOrder(Storage& storage, std::span<const std::string> paths) {
  for (size_t done = 0; done < paths.size(); done += kLogDeletionsAtOnce) {
    const auto batch = paths.subspan(done, std::min(kLogDeletionsAtOnce, paths.size() - done));
    storage.Delete(batch);
    DeleteChecksums(storage, batch);
  }
}

void CheckMaySweep(Transaction& transaction) {
  transaction.CheckWritable();
  if (transaction.base()->metadata().rules.may_delete_files) return;
  throw Error(ErrorKind::kUnsupported, "No file of table ", transaction.table().name,
              " may be deleted, because gc.enabled is false or its retention cannot be understood. See SHOW "
              "TBLPROPERTIES.");
}

Sweep::Sweep(Transaction& transaction, InventoryRequest request, const SweepPolicy& policy, const FolderLister& list)
    : transaction_(transaction), table_(transaction.table()), policy_(policy), progress_(std::move(request.progress)) {
  request.progress = [&](double share) { progress_(share * kInventoryShare); };
  for (int attempt = 1; attempt <= kInventoryAttempts; ++attempt) {
    inventory_ = table_.format->TakeInventory(request);
    if (inventory_->problems.empty()) break;
  }
  const std::vector<FileInfo> listed = list();
  has_checksums_ = std::ranges::any_of(listed, [](const FileInfo& file) { return file.path.ends_with(".crc"); });
  planner_.emplace(table_, *inventory_, listed);
  leases_ = LeasesInForce();
  // The lease of a query that has just ended in another process may still linger.
  if (table_.runtime.storage().IsRemote(table_.format->root())) {
    for (Millis waited = 0; waited < 2 * kLeaseLinger && Foretell(policy_).is_held_back; waited += kChorePeriod) {
      table_.runtime.Sleep(kChorePeriod);
      leases_ = LeasesInForce();
    }
  }
  planner_->CheckSound(policy_, leases_);
}

SweepPlan Sweep::Foretell(const SweepPolicy& policy) const {
  return inventory_->head->metadata().rules.may_delete_files ? planner_->Plan(policy, leases_) : SweepPlan();
}

Protection Sweep::LeasesInForce() const {
  return table_.leases->Survey(table_, transaction_.lease(), /*may_write=*/false).in_force;
}

// The holder of a lapsed lease may be just about to publish. A commit of ours makes that attempt lose, and before the
// next the holder sees that its lease has lapsed.
Protection Sweep::RevokeLapsedLeases(const Operation& operation) {
  const LeaseSurvey survey = table_.leases->Survey(table_, transaction_.lease(), /*may_write=*/true);
  std::vector<std::string> paths;
  bool needs_fence = false;
  for (const LeaseSurvey::Lapsed& lease : survey.lapsed) {
    paths.push_back(lease.path);
    needs_fence |= lease.may_still_commit || table_.registration;
  }
  if (needs_fence) Commit({.action = Maintenance::Action::kFence}, operation);
  table_.runtime.storage().Delete(paths);
  return survey.in_force;
}

void Sweep::Commit(Maintenance maintenance, const Operation& operation) {
  transaction_.Restart();
  if (!transaction_.base() || transaction_.base()->metadata().id != inventory_->head->metadata().id) {
    throw Error(ErrorKind::kConflict, "Table ", table_.name, " was dropped during its clean-up. No file was deleted.");
  }
  transaction_.Maintain(std::move(maintenance));
  transaction_.RecordOperation(operation);
  transaction_.Commit();
}

// Versions are given up, then the leases are read, and then the table again. Whoever else needs a file has by then
// either written a lease, or committed, or will see that its version is gone.
SweepPlan Sweep::Run(const Operation& operation) {
  CheckMaySweep(transaction_);
  const SweepPlan announced = Foretell(policy_);
  if (auto expiry = policy_.cutoff ? inventory_->GiveUp(announced.expiring) : std::nullopt) {
    Commit(std::move(*expiry), operation);
  }
  leases_.Add(RevokeLapsedLeases(operation));
  SweepPlan plan = Foretell(policy_);
  plan.expiring = announced.expiring;
  if (plan.files.empty()) return plan;

  std::unordered_set<std::string> doomed;
  for (const DoomedFile& file : announced.files) doomed.insert(file.path);
  inventory_->VisitNewlyNeeded(plan.expiring, [&](const std::string& path) { doomed.erase(path); });
  std::erase_if(plan.files, [&](const DoomedFile& file) { return !doomed.contains(file.path); });
  Delete(plan.files);
  return plan;
}

void Sweep::Delete(const std::vector<DoomedFile>& files) const {
  Storage& storage = table_.runtime.storage();
  const std::string root = table_.format->root();
  std::vector<std::string> paths;
  std::vector<std::string> log_paths;
  std::set<std::string_view> folders;
  for (const DoomedFile& file : files) {
    (file.kind == FileKind::kLog ? log_paths : paths).push_back(file.path);
    std::string_view top = file.path;
    while (ParentOf(top).size() > root.size()) top = ParentOf(top);
    if (file.kind != FileKind::kLog && top.size() < file.path.size()) folders.insert(top);
  }
  for (size_t done = 0; done < paths.size(); done += kDeletionsAtOnce) {
    progress_(kInventoryShare + (1 - kInventoryShare) * static_cast<double>(done) / static_cast<double>(paths.size()));
    const auto batch = std::span(paths).subspan(done, std::min(kDeletionsAtOnce, paths.size() - done));
    storage.Delete(batch);
    if (has_checksums_) DeleteChecksums(storage, batch);
  }
  DeleteInOrder(storage, log_paths);
  const std::vector<std::string> emptied(folders.begin(), folders.end());
  table_.runtime.ParallelFor(
      emptied.size(), [&](size_t i) { storage.RemoveEmptyDirectories(emptied[i]); }, /*waits=*/true);
}

}  // namespace lakebed
