#include "lakebed/table/holdings.hpp"

#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed {

SnapshotPtr Holdings::TakeHead(const std::string& branch) {
  began_ = table_.runtime.Now();
  auto [head, lease] = table_.leases->TakeHead(table_, branch);
  if (std::exchange(head_is_held_, false) && !past_) past_ = std::move(head_);
  head_ = std::move(lease);
  return head;
}

void Holdings::Hold(int64_t floor) {
  if (past_ && past_->floor() <= floor) return;
  if (!past_ && head_ && head_->floor() <= floor) {
    head_is_held_ = true;
  } else if (std::unique_ptr<Lease> lease = table_.leases->TryTake(table_, floor)) {
    past_ = std::move(lease);
  }
}

// A clean-up gives versions up and then reads the leases. This does the reverse, so one of the two sees the other.
void Holdings::HoldToRevive(const Snapshot& version) {
  revived_ = table_.leases->Take(table_, version.ordinal());
  if (const std::optional<std::string> kept = table_.format->WhatOutlived(version)) {
    throw Error(ErrorKind::kVersionNotFound, "Cannot restore table ", table_.name, " to version ", *version.version(),
                ", which a clean-up has given up. ", *kept);
  }
}

void Holdings::CheckMayPublish(const TableRules& rules, bool revives) const {
  const auto is_in_force = [](const std::unique_ptr<Lease>& lease) { return lease && lease->IsInForce(); };
  // Without a lease new files are as safe as any other engine's: for the table's retention.
  const bool is_safe =
      revives ? is_in_force(revived_)
              : is_in_force(head_) || !rules.may_delete_files || table_.runtime.Now() - began_ < rules.retention / 2;
  if (is_safe) return;
  throw Error(ErrorKind::kConflict, "The transaction's lease on table ", table_.name,
              " has lapsed or could not be written to ", LeaseFolder(table_.format->root()),
              ", so a clean-up may have deleted files that it needs. Nothing was committed; run it again.");
}

void Holdings::Abandon() {
  for (Lease* lease : {head_.get(), revived_.get()}) {
    if (lease != nullptr) lease->Abandon();
  }
}

void Holdings::Release() {
  head_is_held_ = false;
  head_.reset();
  past_.reset();
  revived_.reset();
}

}  // namespace lakebed
