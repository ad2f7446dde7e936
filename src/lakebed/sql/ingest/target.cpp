#include "lakebed/sql/ingest/target.hpp"

#include <unordered_map>
#include <utility>

#include "duckdb/catalog/catalog_entry_retriever.hpp"
#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/main/client_context_state.hpp"
#include "duckdb/parser/parser.hpp"
#include "duckdb/parser/statement/select_statement.hpp"
#include "duckdb/parser/tableref/subqueryref.hpp"
#include "duckdb/planner/binder.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/catalog/lake_table.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/grammar/path_names.hpp"

namespace lakebed::sql {
namespace {

constexpr size_t kMostRememberedPaths = 1024;

// The formats that paths had when this connection last looked, since finding one out costs round trips.
struct KnownFormats : duckdb::ClientContextState {
  std::unordered_map<std::string, std::string> by_path;
};

bool HasSlash(const std::string& part) { return part.find('/') != std::string::npos; }

Target OpenTarget(duckdb::ClientContext& context, std::vector<std::string> parts) {
  Target target{std::move(parts), nullptr};
  duckdb::CatalogEntryRetriever retriever(context);
  const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY,
                                       duckdb::Binder::BindTableName(retriever, target.Name()));
  const auto entry = retriever.GetEntry(lookup, duckdb::OnEntryNotFound::RETURN_NULL);
  if (!entry) return target;
  const auto* table = dynamic_cast<const LakeTable*>(entry.get());
  if (table == nullptr) throw Error(ErrorKind::kInvalidInput, target.parts.back(), " is not a Delta or Iceberg table");
  table->CheckCurrent();
  target.table = table->table();
  return target;
}

Target OpenPath(duckdb::ClientContext& context, const std::string& path, const std::string& new_format) {
  auto& known = context.registered_state->GetOrCreate<KnownFormats>("lakebed_formats")->by_path;
  if (const auto entry = known.find(path); entry != known.end()) {
    try {
      if (Target target = OpenTarget(context, {entry->second, path}); target.table) return target;
    } catch (const Error& error) {
      // The table was made again in the other format.
      if (error.kind() != ErrorKind::kInvalidInput) throw;
    }
  }
  CheckExternalAccess(context, path);
  const std::string found = FormatAt(GetRuntime(context), path);
  if (known.size() >= kMostRememberedPaths) known.clear();
  const std::string& format = known[path] = found.empty() ? new_format : found;
  if (Target target = OpenTarget(context, {format, path}); target.table) return target;
  return {{new_format, path}, nullptr};
}

}  // namespace

Target Target::Find(duckdb::ClientContext& context, const std::string& text, const std::string& format) {
  const std::string wanted(format.empty() ? AllFormats().front().name : RequireFormat(format).name);
  const std::vector<std::string> parts = NameParts(text);
  Target target =
      parts.size() == 1 && HasSlash(parts[0]) ? OpenPath(context, parts[0], wanted) : OpenTarget(context, parts);
  if (target.table && !format.empty() && target.table->format().name() != wanted) {
    throw Error(ErrorKind::kInvalidInput, "The table ", text, " is in the ", target.table->format().name(),
                " format, not ", wanted, ", and keeps its format. Leave the format out, or use another table.");
  }
  return target;
}

Target Target::Require(duckdb::ClientContext& context, const std::string& text, const std::string& format) {
  Target target = Find(context, text, format);
  if (!target.table) {
    throw Error(ErrorKind::kNotFound, "There is no Delta or Iceberg table ", HasSlash(text) ? "at " : "named ", text);
  }
  return target;
}

duckdb::QualifiedName Target::Name() const {
  duckdb::vector<duckdb::Identifier> path;
  if (parts.size() > 1 && HasSlash(parts[1]) && FindFormat(parts[0]) != nullptr) path.emplace_back(kPathCatalog);
  for (const std::string& part : parts) path.emplace_back(part);
  return duckdb::QualifiedName::FromPath(std::move(path));
}

std::string Target::Sql() const {
  return Join(parts, ".", [](const std::string& part) { return duckdb::SQLQuotedIdentifier::ToString(part); });
}

duckdb::unique_ptr<duckdb::QueryNode> ParseSelect(duckdb::ClientContext& context, const std::string& text) {
  duckdb::Parser parser(context, duckdb::IdentifierCaseMode::PRESERVE_CASE);
  parser.ParseQuery(text);
  if (parser.statements.size() != 1 || parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
    throw Error(ErrorKind::kInvalidInput, "The rows must come from one SELECT");
  }
  return std::move(parser.statements[0]->Cast<duckdb::SelectStatement>().node);
}

duckdb::unique_ptr<duckdb::TableRef> SubqueryOf(duckdb::unique_ptr<duckdb::QueryNode> query) {
  auto select = duckdb::make_uniq<duckdb::SelectStatement>();
  select->node = std::move(query);
  return duckdb::make_uniq<duckdb::SubqueryRef>(std::move(select));
}

std::string OneExpression(duckdb::ClientContext& context, const std::string& text, const char* what) {
  const auto expressions = duckdb::Parser(context).ParseExpressionList(text);
  if (expressions.size() != 1) throw Error(ErrorKind::kInvalidInput, what, " must be one expression, not ", text);
  return expressions[0]->ToString();
}

}  // namespace lakebed::sql
