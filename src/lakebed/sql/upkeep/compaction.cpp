#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/parser.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/upkeep/rewrite.hpp"
#include "lakebed/sql/upkeep/upkeep.hpp"

namespace lakebed::sql {
namespace {

using duckdb::StringUtil;
using Scope = CompactionGoal::Scope;

ResultRows RewriteFor(duckdb::ClientContext& context, const Arguments& arguments, const char* operation, Scope scope) {
  const RewriteResult result = Rewrite(context, *OpenTable::Resolve(context, arguments.TableParts()),
                                       {operation, {scope}, arguments.Text("predicate"), arguments.Texts("zorder_by")});
  return {{IntegerValue(result.version), Value::BIGINT(result.removed_files), Value::BIGINT(result.added_files),
           Value::BIGINT(result.removed_bytes), Value::BIGINT(result.added_bytes), Value::BIGINT(result.purged_rows)}};
}

ResultRows Optimize(duckdb::ClientContext& context, const Arguments& arguments) {
  return RewriteFor(context, arguments, "OPTIMIZE", arguments.Has("zorder_by") ? Scope::kAllFiles : Scope::kSmallFiles);
}

ResultRows Reorg(duckdb::ClientContext& context, const Arguments& arguments) {
  return RewriteFor(context, arguments, "REORG", Scope::kFilesWithDeletes);
}

int64_t CountOption(const std::string& name, const std::string& text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc() && end == text.data() + text.size() && count > 0) return count;
  throw Error(ErrorKind::kInvalidInput, "The option ", name, " must be a whole number above 0, not '", text, "'");
}

void ReadRewriteOptions(const Value& options, CompactionGoal& goal) {
  if (options.IsNull()) return;
  for (const Value& entry : duckdb::MapValue::GetChildren(options)) {
    const std::string name = duckdb::StructValue::GetChildren(entry)[0].ToString();
    const std::string text = StringUtil::Lower(duckdb::StructValue::GetChildren(entry)[1].ToString());
    if (name == "target-file-size-bytes") {
      goal.target_size = CountOption(name, text);
    } else if (name == "min-input-files") {
      goal.least_files = std::max<int64_t>(2, CountOption(name, text));
    } else if (name == "rewrite-all" && (text == "true" || text == "false")) {
      if (text == "true") goal.scope = Scope::kAllFiles;
    } else {
      throw Error(ErrorKind::kInvalidInput, "rewrite_data_files cannot take '", text, "' for the option ", name,
                  ". It takes target-file-size-bytes, min-input-files, and rewrite-all as true or false.");
    }
  }
}

// Either `zorder(a, b)` or an ORDER BY list.
void ReadSortOrder(duckdb::ClientContext& context, std::string text, RewriteRequest& request) {
  constexpr std::string_view kZOrder = "zorder(";
  request.goal.scope = Scope::kAllFiles;
  StringUtil::Trim(text);
  if (StringUtil::Lower(text).starts_with(kZOrder) && text.ends_with(')')) {
    for (std::string name : StringUtil::Split(text.substr(kZOrder.size(), text.size() - kZOrder.size() - 1), ',')) {
      StringUtil::Trim(name);
      request.z_order.push_back(std::move(name));
    }
    return;
  }
  request.order_by = Join(duckdb::Parser(context).ParseOrderList(text), ", ", &duckdb::OrderByNode::ToString);
}

ResultRows RewriteDataFiles(duckdb::ClientContext& context, const Arguments& arguments) {
  RewriteRequest request{.operation = "OPTIMIZE", .condition = arguments.Text("where")};
  const std::string strategy = StringUtil::Lower(arguments.Text("strategy"));
  if (!strategy.empty() && strategy != (arguments.Has("sort_order") ? "sort" : "binpack")) {
    throw Error(ErrorKind::kInvalidInput, "The strategy is 'binpack', or 'sort' with a sort_order.");
  }
  if (arguments.Has("sort_order")) ReadSortOrder(context, arguments.Text("sort_order"), request);
  ReadRewriteOptions(arguments.Get("options"), request.goal);
  const auto table = OpenTable::ResolveText(context, arguments.Text("table"), arguments.Text("catalog"));
  const auto count_delete_files = [&](const SnapshotPtr& snapshot) {
    const std::optional<Listing> listing =
        snapshot ? table->format().MetadataTable(*snapshot, "delete_files") : std::nullopt;
    return listing ? std::ssize(listing->rows) : 0;
  };
  const RewriteResult result = Rewrite(context, *table, request);
  const int64_t removed_deletes = result.version ? count_delete_files(table->transaction().base()) -
                                                       count_delete_files(table->format().AtVersion(*result.version))
                                                 : 0;
  return {{Value::BIGINT(result.removed_files), Value::BIGINT(result.added_files), Value::BIGINT(result.removed_bytes),
           Value::BIGINT(0), Value::BIGINT(std::max<int64_t>(0, removed_deletes))}};
}

// The paths of the snapshot's manifests, by their content and partitioning.
std::map<std::string, std::set<std::string>> ManifestsOf(OpenTable& table, const Snapshot& snapshot) {
  const std::optional<Listing> listing = table.format().MetadataTable(snapshot, "manifests");
  if (!listing) {
    throw Error(ErrorKind::kUnsupported, "Table ", table.table().name, " is a ", table.format().name(),
                " table, which has no manifests. Its checkpoints are written as it grows.");
  }
  std::map<std::string, std::set<std::string>> manifests;
  for (const std::vector<Value>& row : listing->rows) {
    const auto cell = [&](const char* name) {
      return row.at(std::ranges::find(listing->names, name) - listing->names.begin()).ToString();
    };
    manifests[cell("content") + " " + cell("partition_spec_id")].insert(cell("path"));
  }
  return manifests;
}

ResultRows RewriteManifests(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::ResolveText(context, arguments.Text("table"), arguments.Text("catalog"));
  table->catalog().CheckImmediateChange(context, "rewrite_manifests");
  Transaction& transaction = table->BeginWrite(context);
  auto before = ManifestsOf(*table, *transaction.base());
  int64_t rewritten = 0;
  int64_t added = 0;
  if (std::ranges::any_of(before, [](const auto& group) { return group.second.size() > 1; })) {
    transaction.Maintain({.action = Maintenance::Action::kRewriteManifests});
    const Version version = table->EndWrite(context, {.name = "REWRITE MANIFESTS"}).version.value();
    for (const auto& [kind, paths] : ManifestsOf(*table, *table->format().AtVersion(version))) {
      for (const std::string& path : paths) added += before[kind].erase(path) == 0 ? 1 : 0;
    }
    for (const auto& [kind, paths] : before) rewritten += std::ssize(paths);
  }
  return {{Value::BIGINT(rewritten), Value::BIGINT(added)}};
}

}  // namespace

void RegisterCompaction(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  const ResultColumns figures = {{"version", number},       {"files_removed", number}, {"files_added", number},
                                 {"bytes_removed", number}, {"bytes_added", number},   {"rows_purged", number}};
  RegisterCommand(
      loader,
      {"lakebed_optimize", {TableParameter(), {"predicate", text}, {"zorder_by", TextList()}}, figures, Optimize});
  RegisterCommand(loader, {"lakebed_reorg", {TableParameter(), {"predicate", text}}, figures, Reorg});

  const Parameter table{"table", text, true};
  const Parameter catalog{"catalog", text};
  RegisterCommand(loader, {.name = "lakebed_system_rewrite_data_files",
                           .parameters = {table,
                                          {"strategy", text},
                                          {"sort_order", text},
                                          {"options", LogicalType::MAP(text, text)},
                                          {"where", text},
                                          catalog},
                           .columns = {{"rewritten_data_files_count", number},
                                       {"added_data_files_count", number},
                                       {"rewritten_bytes_count", number},
                                       {"failed_data_files_count", number},
                                       {"removed_delete_files_count", number}},
                           .run = RewriteDataFiles});
  RegisterCommand(loader, {.name = "lakebed_system_rewrite_manifests",
                           .parameters = {table, {"use_caching", LogicalType::BOOLEAN}, catalog},
                           .columns = {{"rewritten_manifests_count", number}, {"added_manifests_count", number}},
                           .run = RewriteManifests});
}

}  // namespace lakebed::sql
