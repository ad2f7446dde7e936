#include "lakebed/sql/catalog/open_table.hpp"

#include <charconv>
#include <utility>

#include "duckdb/catalog/catalog_entry_retriever.hpp"
#include "duckdb/common/types/timestamp.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database_manager.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/transaction/meta_transaction.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/lake_table.hpp"
#include "lakebed/sql/catalog/lake_transaction.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/grammar/path_names.hpp"

namespace lakebed::sql {
namespace {

// Splits at dots outside double quotes and backquotes. A doubled quote stands for itself.
std::vector<std::string> SplitName(const std::string& text) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (quote == 0 && character == '.') {
      parts.emplace_back();
    } else if (quote == 0 && (character == '"' || character == '`')) {
      quote = character;
    } else if (character != quote) {
      parts.back() += character;
    } else if (index + 1 < text.size() && text[index + 1] == quote) {
      parts.back() += text[++index];
    } else {
      quote = 0;
    }
  }
  if (quote != 0 || std::ranges::any_of(parts, &std::string::empty)) {
    throw Error(ErrorKind::kInvalidInput, "'", text, "' is no table name. Write it as in a query, such as 'db.t'.");
  }
  return parts;
}

bool IsBarePath(const std::string& text) {
  const size_t slash = text.find('/');
  return slash != std::string::npos && slash < text.find_first_of("\"`");
}

}  // namespace

std::vector<std::string> NameParts(const std::string& text) {
  return IsBarePath(text) ? std::vector{text} : SplitName(text);
}

OpenTable::OpenTable(LakeCatalog& catalog, TableName name, TablePtr table, const std::string& branch)
    : catalog_(catalog), name_(std::move(name)), transaction_(std::move(table), branch) {}

std::shared_ptr<OpenTable> OpenTable::Resolve(duckdb::ClientContext& context, const std::vector<std::string>& parts) {
  if (parts.size() == 1 && parts[0].find('/') != std::string::npos) {
    CheckExternalAccess(context, parts[0]);
    const std::string format = FormatAt(GetRuntime(context), parts[0]);
    if (format.empty()) throw Error(ErrorKind::kNotFound, "There is no Delta or Iceberg table at ", parts[0]);
    return Resolve(context, {format, parts[0]});
  }
  duckdb::vector<duckdb::Identifier> path;
  if (NamesPath(parts)) path.emplace_back(kPathCatalog);
  for (const std::string& part : parts) path.emplace_back(part);
  duckdb::CatalogEntryRetriever retriever(context);
  const auto name = duckdb::Binder::BindTableName(retriever, duckdb::QualifiedName::FromPath(std::move(path)));
  auto entry = retriever.GetEntry(duckdb::EntryLookupInfo(duckdb::CatalogType::TABLE_ENTRY, name));
  const auto* table = dynamic_cast<const LakeTable*>(entry.get());
  if (table == nullptr) throw Error(ErrorKind::kInvalidInput, parts.back(), " is not a Delta or Iceberg table");
  table->CheckCurrent();
  return table->table();
}

std::shared_ptr<OpenTable> OpenTable::ResolveText(duckdb::ClientContext& context, const std::string& text,
                                                  const std::string& catalog) {
  if (IsBarePath(text)) return Resolve(context, {text});
  std::vector<std::string> parts = SplitName(text);
  const bool has_catalog = NamesPath(parts) || (parts.size() > 2 && duckdb::DatabaseManager::Get(context).GetDatabase(
                                                                        context, duckdb::Identifier(parts[0])));
  if (!catalog.empty() && !has_catalog) parts.insert(parts.begin(), catalog);
  return Resolve(context, parts);
}

SnapshotPtr OpenTable::AtVersion(const Value& version) {
  const LogicalType& type = version.type();
  if (version.IsNull() || !(type.IsIntegral() || type.id() == LogicalTypeId::VARCHAR)) {
    throw Error(ErrorKind::kInvalidInput, "A version is a whole number, a branch or a tag, not ",
                version.ToSQLString());
  }
  const std::string text = version.ToString();
  Version number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = error == std::errc() && end == text.data() + text.size();
  return Held(is_number ? format().AtVersion(number) : format().AtRef(text));
}

SnapshotPtr OpenTable::AtTime(duckdb::ClientContext& context, const Value& time) {
  return Held(format().AtTime(ToMillis(context, time)));
}

SnapshotPtr OpenTable::Held(SnapshotPtr snapshot) {
  transaction_.Hold(snapshot->ordinal());
  return snapshot;
}

Transaction& OpenTable::BeginWrite(duckdb::ClientContext& context) {
  if (catalog_.GetAttached().IsReadOnly()) {
    throw Error(ErrorKind::kInvalidInput, "Cannot change ", table().name, ": ", catalog_.GetName(),
                " is attached READ_ONLY");
  }
  transaction_.CheckWritable();
  duckdb::MetaTransaction& all_catalogs = duckdb::MetaTransaction::Get(context);
  if (all_catalogs.IsReadOnly()) {
    throw Error(ErrorKind::kInvalidInput, "Cannot change ", table().name, " in a read-only transaction");
  }
  all_catalogs.ModifyDatabase(catalog_.GetAttached(), duckdb::DatabaseModificationType::UPDATE_DATA);
  LakeTransaction::Get(context, catalog_).CheckCanChange(*this);
  Session::Get(context).MarkWriting();
  return transaction_;
}

CommitResult OpenTable::EndWrite(duckdb::ClientContext& context, Operation operation) {
  transaction_.RecordOperation(Signed(context, std::move(operation)));
  // DuckDB expands some forms of ADD COLUMN into several statements, which are one commit.
  const bool ends = context.transaction.IsAutoCommit() && context.ActiveQueryIsLastStatement();
  return ends ? Commit(context) : CommitResult();
}

CommitResult OpenTable::Commit(duckdb::ClientContext& context) {
  CommitResult result;
  CommitUninterrupted(context, [&] { result = transaction_.Commit(); });
  return result;
}

Millis ToMillis(duckdb::ClientContext& context, const Value& time) {
  const bool is_time = !time.IsNull() && (time.type().IsTemporal() || time.type().id() == LogicalTypeId::VARCHAR);
  const std::optional<Value> instant = is_time ? time.TryCastAs(context, LogicalType::TIMESTAMP_TZ) : std::nullopt;
  if (!instant) {
    throw Error(ErrorKind::kInvalidInput, time.ToSQLString(), " is no time. Write one like '2026-06-01 12:00:00'.");
  }
  const int64_t micros = instant->GetValueUnsafe<int64_t>();
  return micros / 1000 - (micros % 1000 < 0 ? 1 : 0);
}

}  // namespace lakebed::sql
