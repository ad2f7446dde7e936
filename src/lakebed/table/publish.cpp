#include "lakebed/table/publish.hpp"

#include <algorithm>
#include <vector>

#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

// An unknown outcome is looked into this often, with waits that double. Together they take five seconds.
constexpr int kInquiries = 9;
constexpr Millis kFirstInquiryWait = 20;

// For a table without a catalog entry: whoever creates the next log entry or metadata file has committed.
class FilePublisher : public Publisher {
 public:
  explicit FilePublisher(Storage& storage) : storage_(storage) {}

  bool IsAtomicAcrossTables() const override { return false; }
  Outcome Publish(std::span<const PreparedCommit* const> commits) override {
    return storage_.CreateIfAbsent(commits.front()->path, commits.front()->bytes);
  }

 private:
  Storage& storage_;
};

class Lander {
 public:
  explicit Lander(std::span<const Attempt> attempts)
      : attempts_(attempts), first_(attempts.front()), runtime_(first_.table.runtime) {}

  Landing Run() {
    if (!BaseHolds()) return {};
    reported_ = PublishFirst();
    if (reported_ == Outcome::kPublished && StandsOnItsBase()) return Acknowledged();

    // Even a loss is looked into: a proxy that sent our request twice reports that we lost to ourselves.
    Landing landing{.outcome = Outcome::kUnknown, .was_in_doubt = reported_ != Outcome::kLost};
    for (int inquiry = 0; inquiry < kInquiries && landing.outcome == Outcome::kUnknown; ++inquiry) {
      if (inquiry > 0) runtime_.Sleep(kFirstInquiryWait << (inquiry - 1));
      try {
        landing.outcome = Inquire();
      } catch (const std::exception& exception) {
        landing.trouble = MessageOf(exception);
      }
    }
    return landing;
  }

 private:
  bool IsByPath() const { return !first_.table.registration; }

  Outcome Publish() const {
    std::vector<const PreparedCommit*> commits;
    commits.reserve(attempts_.size());
    for (const Attempt& attempt : attempts_) commits.push_back(&attempt.commit);
    if (IsByPath()) return FilePublisher(runtime_.storage()).Publish(commits);
    return first_.table.registration->publisher().Publish(commits);
  }

  // A proxy may send our request twice and pass on only the refusal of the second, as when credentials expire between
  // the two. Taken for a failure, that would cost a commit that stands its files.
  Outcome PublishFirst() const {
    try {
      return Publish();
    } catch (const Error& error) {
      const bool is_local = IsByPath() && !runtime_.storage().IsRemote(first_.commit.path);
      if (is_local || error.kind() != ErrorKind::kStorage || !MayHaveLanded()) throw;
      return Outcome::kUnknown;
    }
  }

  bool MayHaveLanded() const {
    try {
      return Resolve() == Outcome::kPublished;
    } catch (const Error& error) {
      return error.kind() == ErrorKind::kStorage;
    }
  }

  // Apache's REST server checks the tables and then commits to each in turn. If another writer comes in between, it
  // leaves that table's part out and reports success all the same.
  Landing Acknowledged() const {
    if (attempts_.size() == 1 || !first_.table.registration->TakesUpdates()) return {.outcome = Outcome::kPublished};
    for (const Attempt& attempt : attempts_) {
      try {
        if (attempt.table.format->Resolve(attempt.commit) == Outcome::kPublished) continue;
      } catch (const std::exception&) {
        continue;  // Nothing speaks against the catalog's word.
      }
      return {.outcome = Outcome::kUnknown,
              .was_in_doubt = true,
              .trouble = Concat("the catalog reported success, but table ", attempt.table.name,
                                " does not show its part, so the catalog may have applied only some")};
    }
    return {.outcome = Outcome::kPublished};
  }

  // A clean-up or a drop frees the name that follows the base, without making it the next version's.
  bool BaseHolds() const { return !IsByPath() || !first_.base || first_.table.format->StillHolds(*first_.base); }

  // The name of a first commit is also free in a table whose oldest files were cleaned away.
  bool StartsTheTable() const {
    try {
      return first_.table.format->Resolve(first_.commit) != Outcome::kLost;
    } catch (const Error& error) {
      return error.kind() != ErrorKind::kStorage;  // The table is being dropped already.
    }
  }

  bool StandsOnItsBase() const {
    try {
      return first_.base || !IsByPath() ? BaseHolds() : StartsTheTable();
    } catch (const std::exception&) {
      return false;  // The commit may well stand, so this failure must not reach the caller as its failure.
    }
  }

  // Left there, our file would pass for a table, or for a commit of the next table of that name.
  bool WithdrawAfterDrop() const {
    const auto& was_dropped_before = first_.table.was_dropped_before;
    if (reported_ != Outcome::kPublished || !first_.base || !was_dropped_before) return false;
    if (!was_dropped_before(*first_.base, first_.commit)) return false;
    runtime_.storage().Delete({&first_.commit.path, 1});
    return true;
  }

  Outcome Inquire() {
    if (WithdrawAfterDrop()) return Outcome::kLost;
    const Outcome found = Resolve();
    if (found == Outcome::kPublished) {
      // If the sync fails, a clean-up may take the evidence before the next inquiry.
      reported_ = Outcome::kPublished;
      // We may be in doubt just because a sync failed, and must not acknowledge what a power cut could undo.
      if (IsByPath()) runtime_.storage().Sync({&first_.commit.path, 1});
      return found;
    }
    if (found == Outcome::kLost || reported_ == Outcome::kLost) return Outcome::kLost;
    if (reported_ == Outcome::kPublished || !CanBeSentAgain() || !BaseHolds()) return Outcome::kUnknown;
    // Only one of the two requests can land, and it does not matter which. A loss may be to the first.
    if (Publish() != Outcome::kPublished) return Outcome::kUnknown;
    reported_ = Outcome::kPublished;
    return StandsOnItsBase() ? Outcome::kPublished : Outcome::kUnknown;
  }

  // The attempts land together or not at all, so one that can tell speaks for all.
  Outcome Resolve() const {
    for (const Attempt& attempt : attempts_) {
      try {
        const Outcome outcome = attempt.table.format->Resolve(attempt.commit);
        if (outcome != Outcome::kUnknown) return outcome;
      } catch (const Error& error) {
        // What we lost to is unreadable, such as the tombstone of a drop, and so not ours.
        if (reported_ != Outcome::kLost || error.kind() == ErrorKind::kStorage) throw;
      }
    }
    return Outcome::kUnknown;
  }

  // A catalog that applies updates would apply them twice, unless the first time moves a branch.
  bool CanBeSentAgain() const {
    return IsByPath() || !first_.table.registration->TakesUpdates() ||
           std::ranges::any_of(attempts_, [](const Attempt& attempt) {
             return !attempt.base || attempt.base->version() != attempt.commit.version;
           });
  }

  std::span<const Attempt> attempts_;
  const Attempt& first_;
  Runtime& runtime_;
  // What the publisher or an inquiry last said for certain.
  Outcome reported_ = Outcome::kUnknown;
};

}  // namespace

Landing Land(std::span<const Attempt> attempts) { return Lander(attempts).Run(); }

}  // namespace lakebed
