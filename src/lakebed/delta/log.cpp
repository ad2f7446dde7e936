#include "lakebed/delta/log.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/delta/history.hpp"
#include "lakebed/delta/replay.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/table/horizon.hpp"

namespace lakebed::delta {
namespace {

constexpr size_t kMostVisited = 3;
constexpr int kLoadAttempts = 3;
// Fewer commits than this are replayed without looking for a checkpoint among them.
constexpr Version kShortReplay = 100;
// A local log with more versions is probed rather than listed.
constexpr Version kLongLog = 20000;

bool IsSameState(const DeltaSnapshot& left, const DeltaSnapshot& right) {
  return left.replay().anchor.path == right.replay().anchor.path &&
         left.replay().anchor.etag == right.replay().anchor.etag &&
         left.replay().CheckpointVersion() == right.replay().CheckpointVersion();
}

}  // namespace

void Log::Preload(const LogSurvey& survey) {
  DeltaSnapshotPtr loaded = LoadNewest(survey);
  const std::lock_guard lock(mutex_);
  if (!head_) head_ = std::move(loaded);
}

DeltaSnapshotPtr Log::Latest() {
  std::unique_lock lock(mutex_);
  const DeltaSnapshotPtr known = head_;
  lock.unlock();
  DeltaSnapshotPtr head = Advance(known);
  lock.lock();
  if (head && head_ && IsSameState(*head, *head_)) return head_;
  // Another thread may have seen a later state meanwhile.
  if (head_ == known || !head_ || (head && head->ordinal() > head_->ordinal())) head_ = head;
  if (!head) visited_.clear();
  return head;
}

DeltaSnapshotPtr Log::Advance(const DeltaSnapshotPtr& known) const {
  std::optional<LogSurvey> survey = known ? folder_.Follow(known->ordinal(), known->replay().anchor) : std::nullopt;
  // A clean-up or a drop can take files between the survey and the read.
  for (int attempt = 1;; ++attempt, survey.reset()) {
    try {
      if (!survey) return LoadNewest(attempt == 1 ? folder_.Survey() : folder_.List(0));
      const Version newest = survey->Newest().value_or(known->ordinal());
      // A new checkpoint is taken up at once, because the one before may now be cleaned away.
      const CheckpointFiles* checkpoint = survey->CheckpointFor(newest);
      if (checkpoint != nullptr && checkpoint->version > known->replay().CheckpointVersion())
        return LoadNewest(*survey);
      return newest == known->ordinal() ? known : ReplayTo(folder_, known->replay(), newest, *survey);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt || attempt == kLoadAttempts) throw;
    }
  }
}

DeltaSnapshotPtr Log::LoadNewest(const LogSurvey& survey) const {
  const std::optional<Version> newest = survey.Newest();
  if (!newest) return nullptr;
  const CheckpointFiles* checkpoint = survey.CheckpointFor(*newest);
  Replay start =
      checkpoint != nullptr ? ReplayFrom(std::make_shared<const Checkpoint>(folder_, *checkpoint)) : Replay();
  return ReplayTo(folder_, std::move(start), *newest, survey);
}

DeltaSnapshotPtr Log::ExistingHead() {
  DeltaSnapshotPtr head = Latest();
  if (!head) throw Error(ErrorKind::kNotFound, "There is no Delta table at ", folder_.root());
  return head;
}

DeltaSnapshotPtr Log::AtVersion(Version version) {
  const DeltaSnapshotPtr head = ExistingHead();
  if (DeltaSnapshotPtr snapshot = LoadUnlessTrimmed(head, version)) return snapshot;
  throw Error(ErrorKind::kVersionNotFound, "The table at ", folder_.root(), " has no version ", version, ". ",
              ReadableRange(*head));
}

DeltaSnapshotPtr Log::AtTime(Millis time) {
  const DeltaSnapshotPtr head = ExistingHead();
  if (DeltaSnapshotPtr snapshot = LoadUnlessTrimmed(head, VersionAt(*head, time).value_or(-1))) return snapshot;
  throw Error(ErrorKind::kVersionNotFound, "The table at ", folder_.root(), " has no version as of ", TimeText(time),
              ". ", ReadableRange(*head));
}

DeltaSnapshotPtr Log::NearestLoaded(Version version) {
  std::unique_lock lock(mutex_);
  DeltaSnapshotPtr nearest;
  for (const DeltaSnapshotPtr& visited : visited_) {
    if (visited->ordinal() <= version && (!nearest || visited->ordinal() > nearest->ordinal())) nearest = visited;
  }
  lock.unlock();
  if (!nearest) return nullptr;
  const Replay& replay = nearest->replay();
  const bool whole = folder_.storage().Stat(replay.anchor.path).value_or(FileInfo{}).etag == replay.anchor.etag &&
                     folder_.storage().Stat(replay.checkpoint ? replay.checkpoint->path() : folder_.CommitPath(0));
  if (whole) return nearest;
  lock.lock();
  std::erase(visited_, nearest);
  return nullptr;
}

// Enough to find the newest checkpoint after `floor` that is not after `version`.
LogSurvey Log::SurveyBefore(const DeltaSnapshot& head, Version version, Version floor) const {
  if (!folder_.is_remote() && head.ordinal() > kLongLog) {
    for (Version candidate = version;; --candidate) {
      if (candidate == floor) return {.first_commit = floor + 1};
      const FileInfo file = folder_.storage().Stat(folder_.CheckpointPath(candidate)).value_or(FileInfo{});
      if (file.size > 0) return {.first_commit = candidate + 1, .checkpoints = {{candidate, {candidate, {file}}}}};
      // Only a listing finds checkpoints with other names. It is worth its cost when there is no other way.
      if (candidate % kShortReplay == 0 && !folder_.storage().Stat(folder_.CommitPath(candidate))) break;
    }
  }
  return folder_.List(floor + 1);
}

// A clean-up that is under way leaves what looks like damage.
DeltaSnapshotPtr Log::LoadUnlessTrimmed(const DeltaSnapshotPtr& head, Version version) {
  try {
    return Load(head, version);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    if (version < ReadHorizon(folder_.storage(), folder_.root(), head->metadata().id)) return nullptr;
  }
  // The files that it was to be built from may have given way to a later checkpoint.
  return Load(ExistingHead(), version);
}

DeltaSnapshotPtr Log::Load(const DeltaSnapshotPtr& head, Version version) {
  if (version == head->ordinal()) return head;
  if (version < 0 || version > head->ordinal()) return nullptr;
  DeltaSnapshotPtr nearest = NearestLoaded(version);
  if (nearest && nearest->ordinal() == version) return nearest;
  Replay start = nearest ? nearest->replay() : Replay();
  const std::shared_ptr<const Checkpoint>& newest = head->replay().checkpoint;
  LogSurvey survey;
  if (!newest || newest->version() <= version) {
    if (newest && start.version < newest->version()) start = ReplayFrom(newest);
    if (folder_.is_remote() && version - start.version > 1) survey = folder_.List(start.version + 1);
  } else if (!nearest || version - start.version > kShortReplay) {
    survey = SurveyBefore(*head, version, start.version);
    const CheckpointFiles* checkpoint = survey.CheckpointFor(version);
    if (checkpoint != nullptr && checkpoint->version > start.version) {
      start = ReplayFrom(std::make_shared<const Checkpoint>(folder_, *checkpoint));
    }
    if (start.version < version && survey.first_commit.value_or(version + 1) > start.version + 1) return nullptr;
  }
  DeltaSnapshotPtr snapshot = ReplayTo(folder_, std::move(start), version, survey);
  const std::lock_guard lock(mutex_);
  if (visited_.size() == kMostVisited) visited_.erase(visited_.begin());
  return visited_.emplace_back(std::move(snapshot));
}

std::string Log::ReadableRange(const DeltaSnapshot& head) const {
  Version oldest = folder_.OldestCommit(head.ordinal());
  if (oldest > 0) {
    const LogSurvey survey = folder_.List(oldest - 1);
    oldest = survey.checkpoints.empty() ? head.ordinal() : survey.checkpoints.begin()->first;
  }
  oldest = std::clamp(ReadHorizon(folder_.storage(), folder_.root(), head.metadata().id), oldest,
                      std::max(oldest, head.ordinal()));
  return Concat("Versions ", oldest, " to ", head.ordinal(), " can be read, committed from ",
                TimeText(TimeOf(head, oldest)), " to ", TimeText(TimeOf(head, head.ordinal())), ".");
}

}  // namespace lakebed::delta
