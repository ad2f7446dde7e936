#pragma once

#include <memory>
#include <optional>

#include "lakebed/table/sweep_plan.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed {

// One clean-up, from looking at the table to deleting files.
class Sweep {
 public:
  // Only looks. The transaction must outlive this. Throws kCorrupt if what the policy keeps is damaged.
  Sweep(Transaction& transaction, InventoryRequest request, const SweepPolicy& policy, const FolderLister& list);

  const Inventory& inventory() const { return *inventory_; }
  const SweepPlanner& planner() const { return *planner_; }
  // What would go now, under this or another policy.
  SweepPlan Foretell(const SweepPolicy& policy) const;
  // Needs a transaction without changes, and returns what went. Commits under `operation` where the format or
  // a lapsed lease needs that.
  SweepPlan Run(const Operation& operation);

 private:
  Protection LeasesInForce() const;
  Protection RevokeLapsedLeases(const Operation& operation);
  void Commit(Maintenance maintenance, const Operation& operation);
  void Delete(const std::vector<DoomedFile>& files) const;

  Transaction& transaction_;
  const Table& table_;
  SweepPolicy policy_;
  ProgressSink progress_;
  Protection leases_;
  bool has_checksums_ = false;
  std::unique_ptr<Inventory> inventory_;
  std::optional<SweepPlanner> planner_;
};

// For files of a log, of which no later one may go before an earlier.
void DeleteInOrder(Storage& storage, std::span<const std::string> paths);

// Throws unless Lakebed may delete files of the transaction's table.
void CheckMaySweep(Transaction& transaction);

}  // namespace lakebed
