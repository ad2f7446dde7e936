#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "lakebed/catalog/sweepable_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/upkeep/progress_meter.hpp"
#include "lakebed/sql/upkeep/upkeep.hpp"
#include "lakebed/table/sweep.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;

constexpr double kMillisPerHour = 3600 * 1000;
constexpr double kLongestRetainHours = 1e9;
// In the order of `FileKind`.
constexpr std::array kFileKindNames = {"data",     "position deletes", "equality deletes", "changes",
                                       "manifest", "manifest list",    "statistics",       "log",
                                       "orphan"};

// One statement's clean-up of one table.
class CleanUp {
 public:
  CleanUp(ClientContext& context, std::shared_ptr<OpenTable> table, const char* statement, bool is_dry_run)
      : context_(context), table_(std::move(table)), is_dry_run_(is_dry_run), meter_(context) {
    if (!is_dry_run_) {
      table_->catalog().CheckImmediateChange(context, statement);
      table_->BeginWrite(context);
    }
    CheckMaySweep(table_->transaction());
  }

  Millis retention() const { return table_->transaction().base()->metadata().rules.retention; }
  Millis now() const { return table_->table().runtime.Now(); }
  const Inventory& inventory() const { return sweep_->inventory(); }

  SweepPlan Run(InventoryRequest request, const SweepPolicy& policy) {
    request.progress = meter_.Sink();
    sweep_.emplace(table_->transaction(), std::move(request), policy, [&] { return SweepableFiles(table_->table()); });
    return is_dry_run_ ? sweep_->Foretell(policy) : sweep_->Run(Signed(context_, {.name = "VACUUM"}));
  }

 private:
  ClientContext& context_;
  std::shared_ptr<OpenTable> table_;
  bool is_dry_run_;
  ProgressMeter meter_;
  std::optional<Sweep> sweep_;
};

Millis RetentionAskedFor(const Arguments& arguments, const Table& table, Millis retention) {
  if (!arguments.Has("retain_hours")) return retention;
  const auto hours = arguments.Get("retain_hours").GetValue<double>();
  if (!(hours >= 0)) throw Error(ErrorKind::kInvalidInput, "RETAIN needs 0 or more hours, not ", hours);
  const Millis asked = std::llround(std::min(hours, kLongestRetainHours) * kMillisPerHour);
  if (asked >= retention || arguments.Flag("force")) return asked;
  throw Error(
      ErrorKind::kInvalidInput, "RETAIN ", hours, " HOURS is below the retention of table ", table.name, ", ",
      static_cast<double>(retention) / kMillisPerHour,
      " hours, and other engines hold no leases on the versions that they read. If none is at work, add FORCE.");
}

ResultColumns VacuumColumns(ClientContext&, const Arguments& arguments) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  if (!arguments.Flag("dry_run"))
    return {{"files_deleted", number}, {"bytes_freed", number}, {"versions_expired", number}};
  return {{"path", text}, {"bytes", number}, {"kind", text}, {"first_version", number}, {"last_version", number}};
}

ResultRows ListDoomed(const Inventory& inventory, const SweepPlan& plan) {
  ResultRows rows;
  for (const DoomedFile& file : plan.files) {
    const auto version = [&](int64_t ordinal) {
      const bool is_needed = file.need.first <= file.need.last;
      return IntegerValue(is_needed ? std::optional(VersionAtOrdinal(inventory, ordinal)) : std::nullopt);
    };
    rows.push_back({Value(file.path), Value::BIGINT(file.size),
                    Value(kFileKindNames.at(static_cast<size_t>(file.kind))), version(file.need.first),
                    version(file.need.last)});
  }
  return rows;
}

ResultRows Vacuum(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  CleanUp clean_up(context, table, "VACUUM", arguments.Flag("dry_run"));
  const Millis retention = RetentionAskedFor(arguments, table->table(), clean_up.retention());
  const SweepPlan plan = clean_up.Run({}, SweepPolicy::Retaining(retention, clean_up.now()));
  if (arguments.Flag("dry_run")) return ListDoomed(clean_up.inventory(), plan);
  table->catalog().tables().PurgeDropped(table->name().schema);
  return {
      {Value::BIGINT(std::ssize(plan.files)), Value::BIGINT(plan.Bytes()), Value::BIGINT(std::ssize(plan.expiring))}};
}

struct ExpiryCount {
  const char* column;
  FileKind kind;
};

constexpr std::array<ExpiryCount, 6> kExpiryCounts = {{
    {"deleted_data_files_count", FileKind::kData},
    {"deleted_position_delete_files_count", FileKind::kPositionDeletes},
    {"deleted_equality_delete_files_count", FileKind::kEqualityDeletes},
    {"deleted_manifest_files_count", FileKind::kManifest},
    {"deleted_manifest_lists_count", FileKind::kManifestList},
    {"deleted_statistics_files_count", FileKind::kStatistics},
}};

// The last time that counts as older.
Millis CutoffOf(ClientContext& context, const Arguments& arguments, const CleanUp& clean_up) {
  if (!arguments.Has("older_than")) return SweepPolicy::Retaining(clean_up.retention(), clean_up.now()).cutoff.value();
  return ToMillis(context, arguments.Get("older_than")) - 1;
}

ResultRows ExpireSnapshots(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::ResolveText(context, arguments.Text("table"), arguments.Text("catalog"));
  CleanUp clean_up(context, table, "expire_snapshots", /*is_dry_run=*/false);
  InventoryRequest request{.by_commit_time = true, .keep_last = arguments.Integer("retain_last")};
  if (request.keep_last.value_or(1) < 1) throw Error(ErrorKind::kInvalidInput, "retain_last must be 1 or more");
  for (const std::string& id : arguments.Texts("snapshot_ids")) request.unwanted.push_back(std::stoll(id));
  const SweepPlan plan = clean_up.Run(std::move(request), {.cutoff = CutoffOf(context, arguments, clean_up)});
  ResultRows rows(1);
  for (const ExpiryCount& count : kExpiryCounts) {
    rows[0].push_back(Value::BIGINT(std::ranges::count(plan.files, count.kind, &DoomedFile::kind)));
  }
  return rows;
}

ResultRows RemoveOrphanFiles(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::ResolveText(context, arguments.Text("table"), arguments.Text("catalog"));
  CleanUp clean_up(context, table, "remove_orphan_files", arguments.Flag("dry_run"));
  ResultRows rows;
  for (const DoomedFile& file : clean_up.Run({}, {.orphan_cutoff = CutoffOf(context, arguments, clean_up)}).files) {
    rows.push_back({Value(file.path)});
  }
  return rows;
}

}  // namespace

void RegisterCleanUp(duckdb::ExtensionLoader& loader) {
  const LogicalType flag = LogicalType::BOOLEAN;
  const LogicalType number = LogicalType::BIGINT;
  RegisterCommand(
      loader,
      {.name = "lakebed_vacuum",
       .parameters = {TableParameter(), {"retain_hours", LogicalType::DOUBLE}, {"force", flag}, {"dry_run", flag}},
       .run = Vacuum,
       .columns_for = VacuumColumns});

  // Spark's ways to tune the work are accepted, and have no effect on its result.
  const Parameter table{"table", LogicalType::VARCHAR, true};
  const Parameter catalog{"catalog", LogicalType::VARCHAR};
  const Parameter threads{"max_concurrent_deletes", number};
  const Parameter streams{"stream_results", flag};
  ResultColumns counts;
  for (const ExpiryCount& count : kExpiryCounts) counts.push_back({count.column, number});
  RegisterCommand(loader, {.name = "lakebed_system_expire_snapshots",
                           .parameters = {table,
                                          {"older_than"},
                                          {"retain_last", number},
                                          threads,
                                          streams,
                                          {"snapshot_ids", LogicalType::LIST(number)},
                                          catalog},
                           .columns = counts,
                           .run = ExpireSnapshots});
  RegisterCommand(loader, {.name = "lakebed_system_remove_orphan_files",
                           .parameters = {table, {"older_than"}, {"dry_run", flag}, threads, streams, catalog},
                           .columns = {{"orphan_file_location", LogicalType::VARCHAR}},
                           .run = RemoveOrphanFiles});
}

}  // namespace lakebed::sql
