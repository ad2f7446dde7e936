#include "lakebed/table/commit.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/table/publish.hpp"

namespace lakebed {
namespace {

// Decides whether and when to try again after a lost race.
class Backoff {
 public:
  Backoff(const Table& table, const RetryLimits& limits) : table_(table), limits_(limits) {}

  // `head_moved` is false when the previous loss showed no winner, as when a catalog refuses for reasons of its own.
  void Wait(bool head_moved) {
    Runtime& runtime = table_.runtime;
    if (losses_++ == 0) first_loss_ = runtime.Now();
    losses_to_nobody_ = head_moved ? 0 : losses_to_nobody_ + 1;
    if (losses_to_nobody_ > kMostLossesToNobody) {
      GiveUp("it was refused each time, although the table did not change. Its name or location may be taken");
    }
    if (limits_.retries && losses_ > *limits_.retries) {
      GiveUp("other writers were first. Raise or unset commit.retry.num-retries");
    }
    if (runtime.Now() - first_loss_ >= limits_.total_timeout.value_or(kDeadline)) {
      GiveUp("other writers were first. Raise commit.retry.total-timeout-ms");
    }
    // The cap is low, because a writer that waits longer the more it has lost would starve.
    const Millis longest = std::clamp<Millis>(limits_.max_wait.value_or(kDeadline), 0, kDeadline);
    const Millis shortest = std::clamp<Millis>(limits_.min_wait.value_or(0), 0, longest);
    const Millis cap = limits_.max_wait ? longest : std::max(shortest, kLongestWait);
    const Millis ceiling = std::min(cap, std::max<Millis>(shortest, 1) << std::min<int64_t>(losses_, 20));
    runtime.Sleep(shortest + static_cast<Millis>(runtime.Random() % (ceiling - shortest + 1)));
  }

 private:
  static constexpr Millis kDeadline = 30 * 60 * 1000;
  static constexpr Millis kLongestWait = 128;
  static constexpr int64_t kMostLossesToNobody = 20;

  [[noreturn]] void GiveUp(const char* reason) const {
    throw Error(ErrorKind::kConflict, "Nothing was committed to table ", table_.name, " in ", losses_,
                losses_ == 1 ? " attempt: " : " attempts: ", reason, ".");
  }

  const Table& table_;
  RetryLimits limits_;
  Millis first_loss_ = 0;
  int64_t losses_ = 0;
  int64_t losses_to_nobody_ = 0;
};

// Carries one participant from attempt to attempt.
class Committer {
 public:
  explicit Committer(Participant& participant) : part_(participant), table_(participant.table) {
    change_.id = table_.runtime.NewUuid();
    Restate();
    for (const FileSet* files : {&change_.added, &change_.change_files}) {
      for (const DataFile& file : *files) data_paths_.push_back(file.path);
    }
  }

  std::string root() const { return table_.format->root(); }
  Attempt attempt() const { return {table_, part_.draft.base.get(), *prepared_}; }

  void SyncData() { part_.files.Sync(data_paths_); }
  void TakeTurn() {
    if (!part_.turn) part_.turn = table_.runtime.storage().TakeTurn(root());
  }
  void EndTurn() { part_.turn.reset(); }

  // Returns whether the head had moved. Where looking costs a round trip, the first attempt hopes that it has not.
  bool CatchUp() {
    const bool is_far = table_.registration || table_.runtime.storage().IsRemote(root());
    if (is_far && !prepared_ && !part_.turn && !part_.draft.batch) return false;
    const SnapshotPtr head = table_.Latest(part_.branch);
    const std::optional<AppBatch>& batch = part_.draft.batch;
    is_repeat_ = head && batch && head->LastBatch(batch->app_id) >= batch->number;
    if (is_repeat_ || head == part_.draft.base) return false;
    Rebase(table_, part_.draft, part_.reads, head);
    Restate();
    return true;
  }
  // The application has committed this batch before.
  bool is_repeat() const { return is_repeat_; }

  void Prepare() {
    prepared_ = table_.format->Prepare(part_.draft.base, change_, prepared_.get());
    for (const std::string& path : prepared_->written) part_.files.Track(path);
    part_.files.Sync(prepared_->written);
  }

  void CheckLease() const {
    const Draft& draft = part_.draft;
    if (draft.base) part_.holdings.CheckMayPublish(draft.base->metadata().rules, draft.restored != nullptr);
  }
  void AbandonLease() { part_.holdings.Abandon(); }

  void KeepFiles() {
    part_.files.Release(data_paths_);
    part_.files.Release(prepared_->written);
  }

  void Finish() {
    const SnapshotPtr& base = part_.draft.base;
    part_.result = {true, base ? base->version() : std::nullopt, prepared_->version};
    try {
      table_.format->Published(*prepared_);
    } catch (const std::exception&) {
      // Hints and checkpoints only save time, and a later commit makes up for them.
    }
    if (!base && table_.on_created) table_.on_created();
  }

 private:
  void Restate() {
    std::string id = std::move(change_.id);
    change_ = part_.draft.ToChange();
    change_.id = std::move(id);
    change_.operation = part_.operation;
    change_.branch = part_.branch;
    change_.blind = part_.reads.empty() && !part_.draft.TakesAway() && !part_.draft.restored;
  }

  Participant& part_;
  const Table& table_;
  Change change_;
  std::vector<std::string> data_paths_;
  std::unique_ptr<PreparedCommit> prepared_;
  bool is_repeat_ = false;
};

[[noreturn]] void ThrowUnknown(const Table& table, const Landing& landing) {
  throw Error(ErrorKind::kCommitUnknown, "It is unknown whether the commit to table ", table.name, " has landed",
              landing.trouble.empty() ? "" : " (" + landing.trouble + ")",
              ". Its files were kept. Look at DESCRIBE HISTORY before you run it again.");
}

void PublishUntilLanded(std::vector<Committer*>& committers, Backoff backoff) {
  for (bool is_first = true;; is_first = false) {
    bool head_moved = is_first;
    for (Committer* committer : committers) head_moved |= committer->CatchUp();
    std::erase_if(committers, [](const Committer* committer) { return committer->is_repeat(); });
    if (committers.empty()) return;

    std::vector<Attempt> attempts;
    for (Committer* committer : committers) {
      committer->Prepare();
      attempts.push_back(committer->attempt());
    }
    for (const Committer* committer : committers) committer->CheckLease();
    const Landing landing = Land(attempts);
    if (landing.outcome != Outcome::kLost || landing.was_in_doubt) {
      for (Committer* committer : committers) committer->KeepFiles();
    }
    if (landing.outcome == Outcome::kPublished) return;
    if (landing.outcome == Outcome::kUnknown) {
      for (Committer* committer : committers) committer->AbandonLease();
      ThrowUnknown(attempts.front().table, landing);
    }
    backoff.Wait(head_moved);
  }
}

}  // namespace

void CommitTogether(std::span<Participant> participants) {
  if (participants.empty()) return;
  std::vector<Committer> all(participants.begin(), participants.end());
  std::vector<Committer*> committers;
  for (Committer& committer : all) {
    committer.SyncData();  // Before the turn, so that writers wait for the disk side by side.
    committers.push_back(&committer);
  }
  // In one order everywhere, so that no two writers wait for each other.
  std::ranges::sort(committers, {}, &Committer::root);
  for (Committer* committer : committers) committer->TakeTurn();

  const Participant& first = participants.front();
  PublishUntilLanded(committers, Backoff(first.table, first.draft.metadata().rules.retry));

  for (Committer& committer : all) committer.EndTurn();
  for (Committer* committer : committers) committer->Finish();
}

}  // namespace lakebed
