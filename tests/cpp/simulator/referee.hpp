#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "simulator/statements.hpp"

namespace lakebed::test {

// One run of a transaction's statements.
struct Run {
  // Unique, and the message of its commit.
  std::string name;
  std::vector<Statement> statements;
  // The referee's moment when it began.
  size_t began = 0;
  // The moment that its commit made, if that landed.
  std::optional<size_t> landed;
  // Its process was told that it did not.
  bool was_rejected = false;
  // Its first statement creates the table.
  bool creates = false;
  // It may have had no lease, or lost it.
  bool is_exposed = false;

  bool IsCleanUp() const { return statements.front().is_clean_up; }
};

// Follows the table from commit to commit, and runs each one's statements on the model in that order. If the two always
// agree, the schedule is serializable. Every method throws std::logic_error when something is wrong.
class Referee {
 public:
  explicit Referee(std::function<TablePtr()> open);

  const Versions& versions() const { return versions_; }
  size_t now() const { return moments_.size() - 1; }

  // From now on old versions may be given up.
  void AllowExpiry() { may_expire_ = true; }
  bool may_expire() const { return may_expire_; }

  // After the store has created a file on the run's behalf. False if that made no commit.
  bool NoticePublish(Run& run);
  void NoticePowerCut();

  void JudgeSuccess(Run& run, const CommitResult& result);
  void JudgeRejection(Run& run, bool is_conflict);
  // As a new process, every version that is not given up reads as it did. So do the leased ones to their holders.
  void JudgeVersions(const std::vector<Version>& leased);
  // Likewise, and the history lists each commit once.
  void JudgeHistory();
  // No data file is left but those of the last so many moments.
  void JudgeLeftovers(const std::vector<std::string>& paths, size_t moments = SIZE_MAX);

 private:
  struct Moment {
    Model model;
    std::optional<Version> version;
    SnapshotPtr snapshot;
    Run* run = nullptr;
  };

  std::function<TablePtr()> open_;
  TablePtr table_;
  std::vector<Moment> moments_;
  Versions versions_;
  // A power cut may take back the moments after this one.
  size_t last_acknowledged_ = 0;
  bool may_expire_ = false;
};

}  // namespace lakebed::test
