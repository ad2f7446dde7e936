#include "lakebed/table/leases.hpp"

#include <unistd.h>

#include <algorithm>
#include <exception>
#include <set>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr Millis kRenewalPeriod = kLeaseTerm / 5;
// A holder stops trusting its lease before a clean-up does, since their clocks do not run alike.
constexpr Millis kTrustedTerm = kLeaseTerm - kRenewalPeriod;
constexpr Millis kRefusalMemory = 60 * 1000;
constexpr int kLeaseDeletionAttempts = 3;

}  // namespace

struct LeaseKeeper::File {
  std::string path;
  // On an object store, queries share a file and leave it for the next.
  bool is_shared = false;
  // The file protects at least this.
  Protection stored;
  // When the last write that succeeded began.
  Millis renewed = 0;
  std::vector<const Lease*> holders;
  // What the last holder had asked for, and when it left.
  Protection last_wanted;
  Millis last_used = 0;
  // A thread is writing or deleting it.
  bool is_busy = false;
  // It takes no more holders.
  bool is_closed = true;
  bool has_lapsed = false;
  bool is_abandoned = false;
  int deletion_attempts = 0;

  bool IsInForceAt(Millis now) const { return !has_lapsed && now - renewed < kTrustedTerm; }

  Protection Wanted(const Lease* ignored = nullptr) const {
    Protection wanted;
    for (const Lease* holder : holders) {
      if (holder != ignored) wanted.Add(holder->protection_);
    }
    return wanted;
  }
};

std::shared_ptr<LeaseKeeper> NewLeaseKeeper() { return std::make_shared<LeaseKeeper>(); }

LeaseKeeper::~LeaseKeeper() {
  chore_.reset();
  DropUnused();
}

std::unique_ptr<Lease> LeaseKeeper::Take(const Table& table, int64_t floor) {
  Runtime& runtime = table.runtime;
  const std::string folder = LeaseFolder(table.format->root());
  const Protection wanted{floor, runtime.Now()};
  std::unique_lock lock(mutex_);
  runtime_ = &runtime;
  DisownParents();
  if (!chore_) chore_ = runtime.Repeat([this] { Tend(/*lingers=*/true); });
  for (const FilePtr& file : files_) {
    const bool serves = file->is_shared && !file->is_closed && file->IsInForceAt(wanted.since) &&
                        file->stored.floor <= floor && ParentOf(file->path) == folder;
    if (serves) return std::unique_ptr<Lease>(new Lease(*this, file, wanted));
  }

  const FilePtr file = files_.emplace_back(std::make_shared<File>(File{.path = JoinPath(folder, runtime.NewUuid()),
                                                                       .is_shared = runtime.storage().IsRemote(folder),
                                                                       .stored = wanted,
                                                                       .renewed = wanted.since}));
  std::unique_ptr<Lease> lease(new Lease(*this, file, wanted));
  lock.unlock();
  // It needs no sync: a power cut ends the holder too.
  runtime.storage().Write(file->path, EncodeLease(wanted, runtime.ProcessName()));
  lock.lock();
  file->is_closed = false;
  return lease;
}

std::unique_ptr<Lease> LeaseKeeper::TryTake(const Table& table, int64_t floor) {
  if (const std::lock_guard lock(mutex_); table.read_only || table.runtime.Now() < refused_until_) return nullptr;
  try {
    return Take(table, floor);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kStorage) throw;
  }
  if (table.runtime.storage().IsRemote(table.format->root())) {
    const std::lock_guard lock(mutex_);
    refused_until_ = table.runtime.Now() + kRefusalMemory;
  }
  return nullptr;
}

// The head is read after the lease is written. A clean-up that missed the lease had then read its own head before,
// and keeps that and all that came later.
std::pair<SnapshotPtr, std::unique_ptr<Lease>> LeaseKeeper::TakeHead(const Table& table, const std::string& branch) {
  if (table.read_only) return {table.Latest(branch), nullptr};
  std::unique_lock lock(mutex_);
  int64_t floor = last_floor_;
  lock.unlock();
  // Where a look costs a round trip the floor is a guess, which `Tend` raises later.
  if (!table.runtime.storage().IsRemote(table.format->root())) {
    const SnapshotPtr glimpse = table.Latest(branch);
    if (!glimpse) return {};
    floor = glimpse->ordinal();
  }
  for (;;) {
    std::unique_ptr<Lease> lease = TryTake(table, floor);
    SnapshotPtr head = table.Latest(branch);
    if (!head) {
      lease.reset();
      DropUnused();
      return {};
    }
    const bool is_covered = !lease || floor <= head->ordinal();
    floor = head->ordinal();
    if (!is_covered) continue;
    const std::lock_guard guard(mutex_);
    last_floor_ = floor;
    if (lease) lease->protection_.floor = floor;
    return {std::move(head), std::move(lease)};
  }
}

LeaseSurvey LeaseKeeper::Survey(const Table& table, const Lease* own, bool may_write) {
  // What this process needs is known better than its files tell.
  Protection needed_here;
  std::set<std::string> known;
  {
    const std::lock_guard lock(mutex_);
    DisownParents();
    for (const FilePtr& file : files_) {
      if (file->is_abandoned) continue;
      needed_here.Add(file->Wanted(own));
      known.insert(file->path);
    }
  }
  LeaseSurvey survey = ReadLeases(table.runtime, table.format->root(), may_write,
                                  [&](const std::string& path) { return known.contains(path); });
  survey.in_force.Add(needed_here);
  return survey;
}

// After a fork the files are the parent's to renew and delete.
void LeaseKeeper::DisownParents() {
  const pid_t process = getpid();
  if (std::exchange(process_, process) == process) return;
  for (const FilePtr& file : std::exchange(files_, {})) file->is_abandoned = true;
  chore_.reset();
}

void LeaseKeeper::Release(Lease& lease) {
  const FilePtr& file = lease.file_;
  std::unique_lock lock(mutex_);
  DisownParents();
  std::erase(file->holders, &lease);
  file->last_wanted = lease.protection_;
  file->last_used = runtime_->Now();
  if (file->is_shared || file->is_busy || file->is_abandoned) return;
  file->is_busy = true;
  lock.unlock();
  Delete(file);
}

void LeaseKeeper::Tend(bool lingers) {
  std::unique_lock lock(mutex_);
  DisownParents();
  std::erase_if(files_, [](const FilePtr& file) { return file->is_abandoned && file->holders.empty(); });
  for (const FilePtr& file : std::vector(files_)) {
    const Millis now = runtime_->Now();
    const bool is_used = !file->holders.empty();
    if (file->is_busy || (is_used ? !lingers : file->is_abandoned)) continue;
    const bool stays =
        is_used || (lingers && file->is_shared && !file->is_closed && now - file->last_used < kLeaseLinger);
    Protection wanted = is_used ? file->Wanted() : file->last_wanted;
    if (file->is_abandoned) wanted.Add(file->stored);
    const bool is_young = now - file->renewed < (wanted.floor > file->stored.floor ? kChorePeriod : kRenewalPeriod);
    if (stays && is_young) continue;

    // From here on, new holders count only on what will be left.
    file->is_busy = true;
    file->is_closed |= !stays;
    file->stored = wanted;
    lock.unlock();
    stays ? Rewrite(file, wanted) : Delete(file);
    lock.lock();
  }
}

void LeaseKeeper::Rewrite(const FilePtr& file, const Protection& protection) {
  const Millis began = runtime_->Now();
  bool is_written = false;
  try {
    runtime_->storage().Replace(file->path, EncodeLease(protection, runtime_->ProcessName()));
    is_written = true;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next round tries again.
  }
  const std::lock_guard lock(mutex_);
  file->has_lapsed = !file->IsInForceAt(runtime_->Now());
  if (is_written) file->renewed = began;
  file->is_busy = false;
}

void LeaseKeeper::Delete(const FilePtr& file) {
  bool is_deleted = false;
  try {
    runtime_->storage().Delete({&file->path, 1});
    is_deleted = true;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is tried again, and lapses in the end.
  }
  const std::lock_guard lock(mutex_);
  if (is_deleted || ++file->deletion_attempts == kLeaseDeletionAttempts) {
    std::erase(files_, file);
  } else {
    file->is_busy = false;
  }
}

Lease::Lease(LeaseKeeper& keeper, LeaseKeeper::FilePtr file, Protection protection)
    : keeper_(keeper), file_(std::move(file)), protection_(protection) {
  file_->holders.push_back(this);
}

bool Lease::IsInForce() const {
  const std::lock_guard lock(keeper_.mutex_);
  return file_->IsInForceAt(keeper_.runtime_->Now());
}

void Lease::Abandon() {
  const std::lock_guard lock(keeper_.mutex_);
  file_->is_abandoned = file_->is_closed = true;
}

}  // namespace lakebed
