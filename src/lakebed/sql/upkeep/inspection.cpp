#include <algorithm>
#include <set>

#include "duckdb/common/string_util.hpp"
#include "lakebed/catalog/sweepable_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/upkeep/progress_meter.hpp"
#include "lakebed/sql/upkeep/upkeep.hpp"
#include "lakebed/table/sweep.hpp"
#include "lakebed/table/verify.hpp"

namespace lakebed::sql {
namespace {

constexpr Millis kOneHour = 3600 * 1000;

std::shared_ptr<OpenTable> OpenStored(duckdb::ClientContext& context, const Arguments& arguments) {
  auto table = OpenTable::Resolve(context, arguments.TableParts());
  if (!table->transaction().base()) {
    throw Error(ErrorKind::kVersionNotFound, "Table ", table->table().name, " has no version until it is committed");
  }
  return table;
}

// From none to the first that keeps everything, and the table's own, rounded up.
std::set<int64_t> RetentionsToShow(const Inventory& inventory, Millis now, int64_t own_hours) {
  Millis oldest = now;
  for (const KnownVersion& version : inventory.versions) {
    if (version.until != kNever) oldest = std::min(oldest, version.until);
  }
  std::set<int64_t> hours = {0, own_hours};
  for (const int64_t step : {1, 6, 24, 3 * 24, 7 * 24, 14 * 24, 30 * 24, 90 * 24, 365 * 24, 3650 * 24}) {
    hours.insert(step);
    if (now - step * kOneHour < oldest) break;
  }
  return hours;
}

ResultRows DescribeStorage(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto table = OpenStored(context, arguments);
  const Millis now = table->table().runtime.Now();
  ProgressMeter meter(context);
  const Sweep sweep(table->transaction(), {.progress = meter.Sink()}, SweepPolicy::Retaining(0, now),
                    [&] { return SweepableFiles(table->table()); });
  const Inventory& inventory = sweep.inventory();
  const Millis retention = inventory.head->metadata().rules.retention;
  const int64_t own_hours = retention / kOneHour + (retention % kOneHour > 0 ? 1 : 0);

  ResultRows rows;
  Millis later_cutoff = kAlways;
  for (const int64_t hours : RetentionsToShow(inventory, now, own_hours)) {
    const SweepPolicy policy = SweepPolicy::Retaining(std::min(hours, kAlways / kOneHour) * kOneHour, now);
    const SweepPlan plan = sweep.Foretell(policy);
    const auto is_in_band = [&](const KnownVersion& each) {
      return each.until > *policy.cutoff && each.until <= later_cutoff;
    };
    const auto [gone, oldest] =
        std::ranges::mismatch(plan.expiring, inventory.versions, {}, &KnownVersion::version, &KnownVersion::version);
    rows.push_back({Value::BIGINT(hours), Value::BOOLEAN(hours == own_hours),
                    IntegerValue(oldest == inventory.versions.end() ? std::nullopt : std::optional(oldest->version)),
                    Value::BIGINT(std::ssize(inventory.versions) - std::ssize(plan.expiring)),
                    Value::BIGINT(std::ranges::count_if(inventory.versions, is_in_band)),
                    Value::BIGINT(sweep.planner().BytesWantedBetween(*policy.cutoff, later_cutoff)),
                    Value::BIGINT(std::ssize(plan.expiring)), Value::BIGINT(std::ssize(plan.files)),
                    Value::BIGINT(plan.Bytes())});
    later_cutoff = *policy.cutoff;
  }
  return rows;
}

ResultRows VerifyTable(duckdb::ClientContext& context, const Arguments& arguments) {
  std::vector<Finding> findings;
  try {
    const auto table = OpenStored(context, arguments);
    // A clean-up beside it would look like damage.
    table->transaction().Hold(kEveryVersion);
    ProgressMeter meter(context);
    findings = Verify(table->table(), meter.Sink());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    findings.push_back({.text = error.message()});
  }
  ResultRows rows;
  for (const Finding& finding : findings) {
    rows.push_back({IntegerValue(finding.version), TextOrNull(finding.path), Value(finding.text)});
  }
  return rows;
}

ResultRows GenerateManifest(duckdb::ClientContext& context, const Arguments& arguments) {
  if (!duckdb::StringUtil::CIEquals(arguments.Text("mode"), "symlink_format_manifest")) {
    throw Error(ErrorKind::kInvalidInput, "GENERATE can make only a symlink_format_manifest, not ",
                arguments.Text("mode"));
  }
  const auto table = OpenStored(context, arguments);
  table->catalog().CheckImmediateChange(context, "GENERATE");
  table->format().WriteSymlinkManifest(*table->BeginWrite(context).base());
  return {};
}

}  // namespace

void RegisterInspection(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  RegisterCommand(loader, {.name = "lakebed_describe_storage",
                           .parameters = {TableParameter()},
                           .columns = {{"retention_hours", number},
                                       {"is_table_retention", LogicalType::BOOLEAN},
                                       {"oldest_version", number},
                                       {"versions_kept", number},
                                       {"versions", number},
                                       {"bytes_held", number},
                                       {"versions_freed", number},
                                       {"files_freed", number},
                                       {"bytes_freed", number}},
                           .run = DescribeStorage});
  RegisterCommand(loader, {.name = "lakebed_verify",
                           .parameters = {TableParameter()},
                           .columns = {{"version", number}, {"path", text}, {"problem", text}},
                           .run = VerifyTable});
  RegisterCommand(loader, {.name = "lakebed_generate_manifest",
                           .parameters = {TableParameter(), {"mode", text, true}},
                           .run = GenerateManifest});
}

}  // namespace lakebed::sql
