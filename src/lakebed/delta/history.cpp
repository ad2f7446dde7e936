#include "lakebed/delta/history.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "lakebed/delta/properties.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

// How many versions back a file's time can still raise a later one's. It keeps a long log from being listed whole.
constexpr Version kClockMemory = 32768;
constexpr Version kLargestWave = 1024;

// Versions from this one on have in-commit timestamps.
Version FirstStampedVersion(const DeltaSnapshot& head) {
  if (!head.definition().has_commit_timestamps) return std::numeric_limits<Version>::max();
  return std::max<Version>(0, NumberProperty(head.metadata().properties, kCommitTimestampsFromVersion).value_or(0));
}

std::vector<Millis> RisingFileTimes(const LogFolder& folder, Version first, Version last) {
  std::vector<Millis> times = folder.CommitFileTimes(first, last);
  for (size_t i = 1; i < times.size(); ++i) times[i] = std::max(times[i], times[i - 1] + 1);
  return times;
}

// Narrows (`before`, `after`), of which the first is not later than the time and the second is, to `width` versions.
void Bisect(Version& before, Version& after, Version width, const std::function<bool(Version)>& is_later) {
  while (after - before > width) {
    const Version middle = before + (after - before) / 2;
    (is_later(middle) ? after : before) = middle;
  }
}

// Newest first, down to the first commit that is gone. Their actions are let go as soon as they are read.
std::vector<CommitRecord> ReadRecords(const DeltaSnapshot& head, Version first, Version last, CommitClock& clock) {
  struct Stamped {
    CommitRecord record;
    std::optional<Millis> stamp;
  };
  std::vector<std::optional<Stamped>> read(last - first + 1);
  head.ReadCommits(first, last, [&](size_t index, const CommitPtr& commit) {
    if (commit) read[index] = Stamped{commit->record, commit->commit_timestamp};
  });
  std::vector<CommitRecord> records;
  records.reserve(read.size());
  for (; !read.empty() && read.back(); read.pop_back()) {
    std::optional<Stamped>& commit = read.back();
    commit->record.timestamp = clock.Of(commit->record.version, commit->stamp);
    records.push_back(std::move(commit->record));
  }
  return records;
}

}  // namespace

CommitClock::CommitClock(const DeltaSnapshot& head) : head_(head), first_stamped_(FirstStampedVersion(head)) {}

Millis CommitClock::Of(Version version, std::optional<Millis> stamp) {
  if (version >= first_stamped_) {
    if (stamp) return *stamp;
    return head_.folder().storage().Stat(head_.folder().CommitPath(version)).value_or(FileInfo{}).modified;
  }
  const bool remembers_enough = first_ == 0 || version - first_ >= kClockMemory / 2;
  if (version < first_ || version - first_ >= std::ssize(times_) || !remembers_enough) {
    first_ = std::max<Version>(0, version - kClockMemory);
    times_ = RisingFileTimes(head_.folder(), first_, version);
  }
  return times_[version - first_];
}

Millis TimeOf(const DeltaSnapshot& head, Version version) {
  const CommitPtr commit = version >= FirstStampedVersion(head) ? head.ReadCommit(version) : nullptr;
  return CommitClock(head).Of(version, commit ? commit->commit_timestamp : std::nullopt);
}

std::optional<Version> VersionAt(const DeltaSnapshot& head, Millis time) {
  const LogFolder& folder = head.folder();
  Version after = head.ordinal() + 1;
  const Version first_stamped = std::min(FirstStampedVersion(head), after);
  if (first_stamped < after && head.timestamp() <= time) return head.ordinal();
  const Version oldest = folder.OldestCommit(head.ordinal());
  const Version stamped_from = std::max(oldest, first_stamped);
  Version before = stamped_from - 1;
  Bisect(before, after, 1, [&](Version version) { return TimeOf(head, version) > time; });
  if (before >= stamped_from) return before;
  if (stamped_from == oldest) return std::nullopt;

  before = oldest - 1;
  Bisect(before, after, kClockMemory, [&](Version version) {
    return folder.storage().Stat(folder.CommitPath(version)).value_or(FileInfo{}).modified > time;
  });
  const Version first = std::max(oldest, before - kClockMemory);
  const std::vector<Millis> times = RisingFileTimes(folder, first, after - 1);
  const Version earlier = std::ranges::upper_bound(times, time) - times.begin();
  return earlier > 0 ? std::optional(first + earlier - 1) : std::nullopt;
}

void VisitCommits(const DeltaSnapshot& head, const std::function<bool(CommitRecord)>& visit) {
  CommitClock clock(head);
  // Waves grow, so that asking for a few costs a few.
  for (Version last = head.ordinal(), size = 1; last >= 0; last -= size, size = std::min(size * 16, kLargestWave)) {
    size = std::min(size, last + 1);
    std::vector<CommitRecord> records;
    try {
      records = ReadRecords(head, last - size + 1, last, clock);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      // The visitor may stop before it reaches the damaged commit.
      size = 1;
      records = ReadRecords(head, last, last, clock);
    }
    for (CommitRecord& record : records) {
      if (!visit(std::move(record))) return;
    }
    if (std::ssize(records) < size) return;
  }
}

std::optional<std::vector<CommitRecord>> CommitsFrom(Version first, const DeltaSnapshot& head) {
  CommitClock clock(head);
  std::vector<CommitRecord> records;
  for (Version last = head.ordinal(); last >= first; last -= kLargestWave) {
    const Version wave_first = std::max(first, last - kLargestWave + 1);
    std::vector<CommitRecord> wave = ReadRecords(head, wave_first, last, clock);
    if (std::ssize(wave) <= last - wave_first) return std::nullopt;
    std::ranges::move(wave, std::back_inserter(records));
  }
  std::ranges::reverse(records);
  return records;
}

}  // namespace lakebed::delta
