#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lakebed/delta/snapshot.hpp"

// When versions were committed, and what they say of themselves. A version's time is its in-commit timestamp where
// `head` has them on. Otherwise it is its file's, raised where needed to be later than the version before.
namespace lakebed::delta {

// Tells the times of versions, best when asked from newer to older.
class CommitClock {
 public:
  explicit CommitClock(const DeltaSnapshot& head);

  // `stamp` is the in-commit timestamp of the version's commit, if it has one.
  Millis Of(Version version, std::optional<Millis> stamp);

 private:
  const DeltaSnapshot& head_;
  Version first_stamped_;
  Version first_ = 0;
  std::vector<Millis> times_;
};

// The newest version whose commit is still there and is not later than `time`.
std::optional<Version> VersionAt(const DeltaSnapshot& head, Millis time);
Millis TimeOf(const DeltaSnapshot& head, Version version);

void VisitCommits(const DeltaSnapshot& head, const std::function<bool(CommitRecord)>& visit);
// From `first` to `head`; nothing when one is gone.
std::optional<std::vector<CommitRecord>> CommitsFrom(Version first, const DeltaSnapshot& head);

}  // namespace lakebed::delta
