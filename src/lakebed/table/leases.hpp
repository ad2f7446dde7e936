#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "lakebed/table/lease_record.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed {

// On an object store a lease's file stays this long after its last use, so that the next query needs no request.
inline constexpr Millis kLeaseLinger = 1000;

class Lease;

// One process's leases on one table. It renews them, and deletes their files. Safe to share between threads.
class LeaseKeeper {
 public:
  LeaseKeeper() = default;
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  ~LeaseKeeper();

  // Throws kStorage when it cannot be written.
  std::unique_ptr<Lease> Take(const Table& table, int64_t floor);
  // Null for a read-only table, and when it cannot be written.
  std::unique_ptr<Lease> TryTake(const Table& table, int64_t floor);
  // The head of the branch, which stays whole for as long as the lease is held. Either may be null.
  std::pair<SnapshotPtr, std::unique_ptr<Lease>> TakeHead(const Table& table, const std::string& branch);

  // Every lease on the table but `own`, which may be null.
  LeaseSurvey Survey(const Table& table, const Lease* own, bool may_write);
  // Deletes the files that nobody uses, without waiting for them to linger.
  void DropUnused() { Tend(/*lingers=*/false); }

 private:
  friend class Lease;
  struct File;
  using FilePtr = std::shared_ptr<File>;

  // Needs the mutex.
  void DisownParents();
  void Release(Lease& lease);
  void Tend(bool lingers);
  // Both need the file marked busy, and the mutex free.
  void Rewrite(const FilePtr& file, const Protection& protection);
  void Delete(const FilePtr& file);

  // Never held while the store is at work.
  std::mutex mutex_;
  Runtime* runtime_ = nullptr;
  int process_ = 0;
  std::vector<FilePtr> files_;
  // Of the head that was last leased.
  int64_t last_floor_ = kEveryVersion;
  // An object store that has refused a lease is not asked again at once.
  Millis refused_until_ = 0;
  std::unique_ptr<Chore> chore_;
};

// Keeps a clean-up from deleting what the versions from a floor on need, and the files that are written meanwhile. It
// must not outlive its table.
class Lease {
 public:
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { keeper_.Release(*this); }

  int64_t floor() const { return protection_.floor; }
  // False once a clean-up may have found it lapsed.
  bool IsInForce() const;
  // Leaves the file to lapse, for a commit that may still land.
  void Abandon();

 private:
  friend class LeaseKeeper;
  // Needs the keeper's mutex.
  Lease(LeaseKeeper& keeper, LeaseKeeper::FilePtr file, Protection protection);

  LeaseKeeper& keeper_;
  LeaseKeeper::FilePtr file_;
  Protection protection_;
};

}  // namespace lakebed
