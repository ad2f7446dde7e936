#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/history/history.hpp"
#include "lakebed/sql/history/restore.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;
using Action = RefEdit::Action;

// The names of the table's branches and tags. Nothing for a format that has none.
std::optional<std::vector<std::string>> RefNames(OpenTable& table) {
  const SnapshotPtr& base = table.transaction().base();
  if (!base) throw Error(ErrorKind::kVersionNotFound, "Table ", table.table().name, " has no version yet");
  const auto listing = table.format().MetadataTable(*base, "refs");
  if (!listing) return std::nullopt;
  std::vector<std::string> names;
  for (const auto& row : listing->rows) names.push_back(row.front().ToString());
  return names;
}

bool HasRef(OpenTable& table, const std::string& name) {
  const auto names = RefNames(table);
  if (!names) {
    throw Error(ErrorKind::kUnsupported, "Table ", table.table().name, " is a ", table.format().name(),
                " table, which has no branches or tags. Only Iceberg tables do.");
  }
  return std::ranges::count(*names, name) > 0;
}

CommitResult CommitRefEdit(ClientContext& context, OpenTable& table, RefEdit edit) {
  table.BeginWrite(context).EditRef(std::move(edit));
  return table.EndWrite(context, {.name = "EDIT REF"});
}

ResultRows RunEditRef(ClientContext& context, const Arguments& arguments) {
  static const std::map<std::string, Action> kActions = {{"create_branch", Action::kCreateBranch},
                                                         {"create_tag", Action::kCreateTag},
                                                         {"drop_branch", Action::kDropBranch},
                                                         {"drop_tag", Action::kDropTag}};
  const auto action = kActions.find(arguments.Text("action"));
  if (action == kActions.end()) throw Error(ErrorKind::kInvalidInput, "No such action: ", arguments.Text("action"));
  const auto table = OpenTable::Resolve(context, arguments.TableParts());
  const std::string name = arguments.Text("name");
  const bool exists = HasRef(*table, name);
  if (arguments.Flag(exists ? "if_not_exists" : "if_exists")) return {};
  if (!exists && arguments.Flag("must_exist")) {
    throw Error(ErrorKind::kNotFound, "Table ", table->table().name, " has no branch or tag ", name,
                " to replace. Use CREATE OR REPLACE.");
  }
  RefEdit edit{.action = action->second,
               .name = name,
               .replace = arguments.Flag("replace"),
               .max_ref_age = arguments.Integer("max_ref_age"),
               .max_snapshot_age = arguments.Integer("max_snapshot_age"),
               .min_snapshots = arguments.Integer("min_snapshots")};
  if (arguments.Has("version")) edit.version = table->AtVersion(arguments.Get("version"))->version();
  CommitRefEdit(context, *table, std::move(edit));
  return {};
}

// A procedure is called as ('db.t', target) or as ('db', 't', target). `second` and `third` name its second and third
// parameters.
struct Rollback {
  Rollback(ClientContext& context, const Arguments& arguments, const char* second, const char* third) {
    const bool is_split = arguments.Has(second) && arguments.Has(third);
    const auto quoted = [&](const char* name) { return duckdb::SQLQuotedIdentifier::ToString(arguments.Text(name)); };
    const std::string name = is_split ? quoted("table") + "." + quoted(second) : arguments.Text("table");
    table = OpenTable::ResolveText(context, name, arguments.Text("catalog"));
    target = arguments.Get(arguments.Has(third) ? third : second);
    if (target.IsNull()) throw Error(ErrorKind::kInvalidInput, "The procedure needs a value for ", second);
  }

  // Where there is no branch to move, restoring the target does the same for the rows.
  ResultRows Run(ClientContext& context, Action action) const {
    const bool by_time = action == Action::kRollBackToTime;
    const std::optional<Version> previous = table->transaction().base()->version();
    CommitResult result;
    if (RefNames(*table)) {
      RefEdit edit{.action = action, .name = "main"};
      if (by_time) {
        edit.time = ToMillis(context, target);
      } else {
        edit.version = table->AtVersion(target)->version();
      }
      result = CommitRefEdit(context, *table, std::move(edit));
    } else {
      const SnapshotPtr snapshot = by_time ? table->AtTime(context, target) : table->AtVersion(target);
      result = RestoreTo(context, *table, snapshot, by_time ? target : Value()).commit;
    }
    return {{IntegerValue(result.committed ? result.previous : previous), IntegerValue(result.version)}};
  }

  std::shared_ptr<OpenTable> table;
  Value target;
};

ResultRows RunFastForward(ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::ResolveText(context, arguments.Text("table"), arguments.Text("catalog"));
  const std::string branch = arguments.Text("branch");
  const std::optional<Version> previous =
      HasRef(*table, branch) ? table->format().AtRef(branch)->version() : std::nullopt;
  const CommitResult result =
      CommitRefEdit(context, *table, {.action = Action::kFastForward, .name = branch, .target = arguments.Text("to")});
  return {{Value(branch), IntegerValue(previous), IntegerValue(result.version)}};
}

}  // namespace

void RegisterRefs(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType flag = LogicalType::BOOLEAN;
  const LogicalType number = LogicalType::BIGINT;
  RegisterCommand(loader, {.name = "lakebed_edit_ref",
                           .parameters = {TableParameter(),
                                          {"action", text, true},
                                          {"name", text, true},
                                          {"version"},
                                          {"replace", flag},
                                          {"must_exist", flag},
                                          {"if_not_exists", flag},
                                          {"if_exists", flag},
                                          {"max_ref_age", number},
                                          {"min_snapshots", number},
                                          {"max_snapshot_age", number}},
                           .run = RunEditRef});

  const Parameter table{"table", text, true};
  const Parameter catalog{"catalog", text};
  const auto add_rollback = [&](const std::string& name, Action action, const char* second, const char* third) {
    RegisterCommand(loader, {.name = "lakebed_system_" + name,
                             .parameters = {table, {second}, {third}, catalog},
                             .columns = {{"previous_snapshot_id", number}, {"current_snapshot_id", number}},
                             .run = [=](ClientContext& context, const Arguments& arguments) {
                               return Rollback(context, arguments, second, third).Run(context, action);
                             }});
  };
  add_rollback("rollback_to_snapshot", Action::kRollBack, "snapshot_id", "version");
  add_rollback("rollback_to_timestamp", Action::kRollBackToTime, "timestamp", "time");
  add_rollback("set_current_snapshot", Action::kSetCurrent, "snapshot_id", "ref");
  RegisterCommand(loader, {.name = "lakebed_system_fast_forward",
                           .parameters = {table, {"branch", text, true}, {"to", text, true}, catalog},
                           .columns = {{"branch_updated", text}, {"previous_ref", number}, {"updated_ref", number}},
                           .run = RunFastForward});
}

}  // namespace lakebed::sql
