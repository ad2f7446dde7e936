#include "lakebed/delta/restore.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "lakebed/delta/compare.hpp"
#include "lakebed/delta/properties.hpp"

namespace lakebed::delta {
namespace {

// Going back must not shorten the history that is kept, nor break what later versions promised their readers.
constexpr std::array kKeptProperties = {kFileRetention,
                                        kLogRetention,
                                        kLogCleanup,
                                        "gc.enabled",
                                        kCommitTimestamps,
                                        kRowTracking,
                                        kRowIdColumnName,
                                        kRowVersionColumnName,
                                        kRowTrackingSuspended,
                                        kCommitTimestampsFromTime,
                                        kCommitTimestampsFromVersion};

// The target's files name their columns as it did. Those that still exist keep today's ids.
void MapAsToday(std::vector<Field>& fields, const std::vector<Field>& today, bool are_members, int64_t& max_id) {
  for (Field& field : fields) {
    const auto same =
        std::ranges::find_if(today, [&](const Field& other) { return other.FileName() == field.FileName(); });
    if (are_members) field.id = same != today.end() ? same->id : static_cast<FieldId>(++max_id);
    const bool same_kind = same != today.end() && same->type.id() == field.type.id();
    MapAsToday(field.children, same_kind ? same->children : std::vector<Field>(),
               field.type.id() == LogicalTypeId::STRUCT, max_id);
  }
}

void KeepColumnMapping(const Definition& today, const Definition& target, TableMetadata& metadata) {
  const auto max_id_of = [](const Definition& definition) {
    return NumberProperty(definition.action.configuration, kMaxColumnId).value_or(0);
  };
  int64_t max_id = std::max(max_id_of(today), max_id_of(target));
  if (today.maps_columns && !target.maps_columns) {
    MapAsToday(metadata.schema.fields, today.metadata.schema.fields, true, max_id);
    // The target's files carry no ids, even if a replacement has since switched to them.
    metadata.properties[kMappingMode] = "name";
  }
  if (max_id > 0) metadata.properties[kMaxColumnId] = std::to_string(max_id);
}

// Values that were handed out are never handed out again.
void KeepIdentityMarks(const Schema& today, Schema& restored) {
  for (Field& field : restored.fields) {
    const auto same = std::ranges::find_if(today.fields, [&](const Field& other) { return SameColumn(field, other); });
    if (!field.identity || same == today.fields.end() || !same->identity || !same->identity->high_water_mark) continue;
    const int64_t mark = *same->identity->high_water_mark;
    std::optional<int64_t>& own = field.identity->high_water_mark;
    if (same->identity->step != field.identity->step || same->identity->start != field.identity->start) continue;
    own = field.identity->step > 0 ? std::max(mark, own.value_or(mark)) : std::min(mark, own.value_or(mark));
  }
}

TableMetadata RestoredMetadata(const Definition& today, const Definition& target) {
  TableMetadata metadata = target.metadata;
  metadata.id = today.metadata.id;
  for (const char* key : kKeptProperties) CopyProperty(today.metadata.properties, key, metadata.properties);
  KeepColumnMapping(today, target, metadata);
  KeepIdentityMarks(today.metadata.schema, metadata.schema);
  Protocol protocol = today.protocol;
  protocol.Merge(target.protocol);
  ListProtocol(protocol, metadata.properties);
  return metadata;
}

// A batch whose rows are taken back must count as new when it is written again.
TableState RestoredState(const TableState& today, const TableState& target, Millis now) {
  TableState state;
  for (const auto& [app, transaction] : today.transactions) {
    const auto then = target.transactions.find(app);
    const int64_t batch = then == target.transactions.end() ? kNoBatch : then->second.version;
    if (batch != transaction.version) state.transactions[app] = {batch, now};
  }
  for (const auto& [app, transaction] : target.transactions) {
    if (!today.transactions.contains(app)) state.transactions[app] = transaction;
  }
  const auto clustering = target.domains.find(kClusteringDomain);
  if (clustering != target.domains.end()) {
    state.domains.insert(*clustering);
  } else if (today.domains.contains(kClusteringDomain)) {
    state.domains[kClusteringDomain] = {R"({"clusteringColumns":[]})"};
  }
  return state;
}

}  // namespace

Restoration PlanRestore(const DeltaSnapshot& base, const DeltaSnapshot& target, const Change& change) {
  target.definition().protocol.CheckWritable(base.folder().root());
  Restoration restoration{change, RestoredState(base.state(), target.state(), base.folder().runtime().Now())};
  Change& restore = restoration.change;
  FileDifference difference = CompareSnapshots(base, target, FileFilter());
  restore.removed = std::move(difference.before);
  restore.added = std::move(difference.after);
  restore.metadata = RestoredMetadata(base.definition(), target.definition());
  const TableTotals totals = target.Totals();
  restore.operation.metrics.insert({{"numOfFilesAfterRestore", totals.files}, {"tableSizeAfterRestore", totals.bytes}});
  return restoration;
}

}  // namespace lakebed::delta
