#include "lakebed/iceberg/expiry.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "lakebed/iceberg/history.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::array kStatisticsMembers = {"statistics", "partition-statistics"};

Millis Bounded(Millis time) { return std::clamp(time, Millis{0}, kAlways - 1); }

class LifetimeFinder {
 public:
  LifetimeFinder(const TableState& state, const InventoryRequest& request, Millis now)
      : state_(state), file_(state.file()), request_(request), now_(now) {}

  Lifetimes Find() {
    for (const auto& [name, ref] : file_.refs) KeepFor(name, ref);
    for (const RecordPtr& snapshot : file_.snapshots) result_.until.emplace(snapshot->id, Bounded(snapshot->timestamp));
    const auto main = file_.refs.find(kMainBranch);
    if (!request_.by_commit_time && main != file_.refs.end() && !main->second.max_snapshot_age) KeepUntilReplaced();
    for (const Version id : request_.unwanted) Drop(id);
    return std::move(result_);
  }

 private:
  void Keep(Version id, Millis until) {
    Millis& known = result_.until.emplace(id, until).first->second;
    known = std::max(known, until);
  }

  void KeepFor(const std::string& name, const Ref& ref) {
    const RecordPtr head = state_.Head(name);
    const std::optional<Millis> ref_age =
        ref.max_ref_age ? ref.max_ref_age : IntegerProperty(file_.properties, "history.expire.max-ref-age-ms");
    if (name != kMainBranch && ref_age >= 0 && now_ - Bounded(head->timestamp) > *ref_age) {
      result_.expired_refs.emplace(name, head->id);
      return;
    }
    Keep(head->id, kAlways);
    if (ref.is_tag) return;
    int64_t left = ref.min_snapshots.value_or(request_.keep_last.value_or(
        IntegerProperty(file_.properties, "history.expire.min-snapshots-to-keep").value_or(1)));
    // A branch keeps an unbroken run, so no snapshot is wanted for longer than the one after it.
    Millis earliest = kAlways - 1;
    state_.VisitAncestors(head, [&](const RecordPtr& snapshot) {
      const Millis replaced = std::exchange(earliest, std::min(earliest, Bounded(snapshot->timestamp)));
      Millis until = request_.by_commit_time ? earliest : replaced;
      if (ref.max_snapshot_age) until = now_ - until <= *ref.max_snapshot_age ? kAlways : kNever;
      Keep(snapshot->id, left > 0 ? kAlways : until);
      left = std::max<int64_t>(left, 1) - 1;
      return true;
    });
  }

  // A rollback or a restore replaces a snapshot long after it was made.
  void KeepUntilReplaced() {
    const std::vector<SnapshotLogEntry>& log = file_.snapshot_log;
    for (size_t index = 1; index < log.size(); ++index) {
      if (state_.FindSnapshot(log[index - 1].snapshot_id))
        Keep(log[index - 1].snapshot_id, Bounded(log[index].timestamp));
    }
  }

  void Drop(Version id) {
    SnapshotWithId(state_, id);
    for (const auto& [name, ref] : file_.refs) {
      if (ref.snapshot_id != id || result_.expired_refs.contains(name)) continue;
      throw Error(ErrorKind::kInvalidInput, "Snapshot ", id, " cannot expire while the ", ref.is_tag ? "tag" : "branch",
                  " \"", name, "\" names it.");
    }
    result_.until[id] = kNever;
  }

  const TableState& state_;
  const MetadataFile& file_;
  const InventoryRequest& request_;
  Millis now_;
  Lifetimes result_;
};

}  // namespace

Lifetimes LifetimesOf(const TableState& state, const InventoryRequest& request, Millis now) {
  return LifetimeFinder(state, request, now).Find();
}

std::vector<StatisticsFile> StatisticsFilesOf(const TableState& state) {
  std::vector<StatisticsFile> files;
  JsonParser parser;
  for (const char* member : kStatisticsMembers) {
    for (const Json& item :
         parser.Parse(TextProperty(state.file().other_members, member, "[]"), state.path()).Items()) {
      files.push_back({item["snapshot-id"].Int(), std::string(item["statistics-path"].String()),
                       item["file-size-in-bytes"].OptionalInt().value_or(-1)});
    }
  }
  return files;
}

void ApplyExpiry(const Maintenance& expiry, const TableState& base, MetadataFile& next) {
  for (const auto& [name, id] : expiry.refs) {
    if (next.Head(name) == id) next.refs.erase(name);
  }
  std::unordered_set<Version> gone(expiry.versions.begin(), expiry.versions.end());
  for (const auto& [name, ref] : next.refs) gone.erase(ref.snapshot_id);
  std::erase_if(next.snapshots, [&](const RecordPtr& snapshot) { return gone.contains(snapshot->id); });

  // With a gap in the log, a time within it would be answered with the snapshot before.
  std::vector<SnapshotLogEntry>& log = next.snapshot_log;
  const auto is_gone = [&](const SnapshotLogEntry& entry) { return gone.contains(entry.snapshot_id); };
  log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_gone).base());

  JsonParser parser;
  for (const char* member : kStatisticsMembers) {
    const auto stored = next.other_members.find(member);
    if (stored == next.other_members.end()) continue;
    JsonWriter kept;
    kept.BeginArray();
    for (const Json& item : parser.Parse(stored->second, base.path()).Items()) {
      if (!gone.contains(item["snapshot-id"].Int())) kept.Raw(item.Dump());
    }
    stored->second = kept.EndArray().Take();
  }
}

}  // namespace lakebed::iceberg
