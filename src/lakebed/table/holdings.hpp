#pragma once

#include <memory>
#include <string>

#include "lakebed/table/leases.hpp"

namespace lakebed {

// The leases of one transaction: on the head that it started at, and on the oldest version that it has asked for.
class Holdings {
 public:
  explicit Holdings(const Table& table) : table_(table) {}

  // Leases the head of the branch in place of the one before. Null when there is no table.
  SnapshotPtr TakeHead(const std::string& branch);
  // May be null.
  const Lease* head_lease() const { return head_.get(); }
  // Keeps what is left of the versions from `floor` on.
  void Hold(int64_t floor);
  // As `Hold`, for a commit that brings the version's files back. Throws if a clean-up has given the version up, even
  // if its files are still there, or if there can be no lease.
  void HoldToRevive(const Snapshot& version);

  // Call before each attempt to publish, once its base is known. Throws kConflict if a clean-up may have deleted a
  // file that the commit needs. One that finds the leases lapsed later commits first, and so the attempt loses.
  void CheckMayPublish(const TableRules& rules, bool revives) const;
  // For a commit whose outcome is unknown.
  void Abandon();
  void Release();

 private:
  const Table& table_;
  Millis began_ = 0;
  std::unique_ptr<Lease> head_;
  // Whether `head_` also stands for an old version, which must outlast a move to a newer head.
  bool head_is_held_ = false;
  std::unique_ptr<Lease> past_;
  std::unique_ptr<Lease> revived_;
};

}  // namespace lakebed
