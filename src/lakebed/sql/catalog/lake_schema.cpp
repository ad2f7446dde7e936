#include "lakebed/sql/catalog/lake_schema.hpp"

#include <string_view>
#include <utility>
#include <vector>

#include "duckdb/catalog/similar_catalog_entry.hpp"
#include "duckdb/parser/parsed_data/alter_table_info.hpp"
#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/planner/parsed_data/bound_create_table_info.hpp"
#include "duckdb/planner/tableref/bound_at_clause.hpp"
#include "lakebed/catalog/sweepable_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/alter_table.hpp"
#include "lakebed/sql/catalog/lake_catalog.hpp"
#include "lakebed/sql/catalog/lake_table.hpp"
#include "lakebed/sql/catalog/lake_transaction.hpp"
#include "lakebed/sql/catalog/listing_table.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/ddl/clauses.hpp"
#include "lakebed/sql/ddl/ddl.hpp"
#include "lakebed/sql/grammar/purge_marker.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

using duckdb::OnCreateConflict;
using duckdb::StringUtil;

constexpr std::string_view kBranchPrefix = "branch_";
constexpr std::string_view kTagPrefix = "tag_";

// Null when the lookup asks for the present.
SnapshotPtr PastSnapshot(duckdb::ClientContext& context, OpenTable& table, const duckdb::EntryLookupInfo& lookup) {
  const auto at = lookup.GetAtClause();
  if (!at) return nullptr;
  SnapshotPtr past = at->Unit() == "version" ? table.AtVersion(at->GetValue()) : table.AtTime(context, at->GetValue());
  table.transaction().HoldWhole(*past);
  return past;
}

// Stands for a table that cannot be opened, so that it can still be listed and dropped.
Listing Unreadable() { return {{"unreadable"}, {LogicalType::VARCHAR}, {}}; }

[[noreturn]] void RefuseStored(const char* what, const char* remedy) {
  throw Error(ErrorKind::kUnsupported, "A Lakebed catalog stores only tables, not ", what, ". ", remedy);
}

void CheckSamePlace(OpenTable& table, const Placement& placement) {
  const Format& format = table.format();
  if (!placement.format.empty() && placement.format != format.name()) {
    throw Error(ErrorKind::kInvalidInput, table.table().name, " is in the ", format.name(),
                " format and keeps it. To store it as ", placement.format, ", create a new table from it.");
  }
  if (!placement.location.empty() && CanonicalPath(placement.location) != format.root()) {
    throw Error(ErrorKind::kInvalidInput, table.table().name, " lies at ", format.root(),
                " and keeps its location. Leave out LOCATION, or create a new table.");
  }
}

}  // namespace

LakeSchema::LakeSchema(LakeCatalog& catalog, duckdb::CreateSchemaInfo& info)
    : duckdb::SchemaCatalogEntry(catalog, info), lake_(catalog) {}

std::shared_ptr<OpenTable> LakeSchema::Find(duckdb::ClientContext& context, const std::string& table,
                                            const std::string& branch) {
  if (lake_.IsByPath()) CheckExternalAccess(context, table);
  return LakeTransaction::Get(context, lake_).Find(NameOf(table), branch);
}

LakeSchema::EntryPtr LakeSchema::Keep(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::CatalogEntry> entry) {
  return &LakeTransaction::Get(context, lake_).Keep(std::move(entry));
}

LakeSchema::EntryPtr LakeSchema::LookupEntry(duckdb::CatalogTransaction transaction,
                                             const duckdb::EntryLookupInfo& lookup) {
  if (lookup.GetCatalogType() == duckdb::CatalogType::SCHEMA_ENTRY) {
    const std::string nested = name.GetIdentifierName() + "." + lookup.GetEntryName();
    return lake_.tables().HasSchema(nested) ? &lake_.SchemaEntry(nested) : nullptr;
  }
  if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY) return nullptr;
  duckdb::ClientContext& context = transaction.GetContext();
  const std::string& table_name = lookup.GetEntryName();
  std::shared_ptr<OpenTable> table;
  try {
    table = Find(context, table_name);
  } catch (const Error& error) {
    const bool unreadable = error.kind() == ErrorKind::kCorrupt || error.kind() == ErrorKind::kUnsupported;
    if (!unreadable || !Session::Get(context).bind_mode().names_only) throw;
    return Keep(context, NewListingTable(*this, table_name, Unreadable()));
  }
  if (table) return Keep(context, LakeTable::New(context, *this, table, PastSnapshot(context, *table, lookup)));

  // Trino's spelling of a metadata table.
  const size_t dollar = table_name.rfind('$');
  if (dollar == std::string::npos || dollar == 0) return nullptr;
  const auto owner = Find(context, table_name.substr(0, dollar));
  if (!owner || !owner->transaction().base()) return nullptr;
  const SnapshotPtr past = PastSnapshot(context, *owner, lookup);
  auto listing = owner->format().MetadataTable(past ? *past : *owner->transaction().base(),
                                               StringUtil::Lower(table_name.substr(dollar + 1)));
  return listing ? Keep(context, NewListingTable(*this, table_name, std::move(*listing))) : nullptr;
}

LakeSchema::EntryPtr LakeSchema::LookupPart(duckdb::ClientContext& context, const std::string& table,
                                            const std::string& part, const duckdb::EntryLookupInfo& lookup) {
  const std::shared_ptr<OpenTable> owner = Find(context, table);
  if (!owner) return nullptr;
  const std::string lower = StringUtil::Lower(part);
  if (lower.starts_with(kBranchPrefix) || lower.starts_with(kTagPrefix)) {
    if (lookup.GetAtClause()) throw Error(ErrorKind::kInvalidInput, "Name a branch or tag, or a version, not both");
    const std::string ref = part.substr(part.find('_') + 1);
    const bool is_tag = lower.starts_with(kTagPrefix);
    const auto holder = is_tag || ref == "main" ? owner : Find(context, table, ref);
    if (!holder) return nullptr;
    const SnapshotPtr tagged = is_tag ? owner->format().AtRef(ref) : nullptr;
    if (tagged) owner->transaction().HoldWhole(*tagged);
    return Keep(context, LakeTable::New(context, *this, holder, tagged, part));
  }
  const std::string trino_name = table + "$" + part;
  const duckdb::EntryLookupInfo listing(lookup, duckdb::QualifiedName(duckdb::Identifier(trino_name)));
  if (auto entry = LookupEntry(GetCatalogTransaction(context), listing)) {
    entry->name = duckdb::Identifier(part);
    return entry;
  }
  throw Error(ErrorKind::kNotFound, owner->table().name, " has no metadata table \"", part,
              "\". Try snapshots, history, files or partitions, once the table is committed.");
}

duckdb::SimilarCatalogEntry LakeSchema::GetSimilarEntry(duckdb::CatalogTransaction /*transaction*/,
                                                        const duckdb::EntryLookupInfo& lookup) {
  duckdb::SimilarCatalogEntry best;
  if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY || lake_.IsByPath()) return best;
  for (const std::string& table : lake_.tables().ListTables(name.GetIdentifierName())) {
    const double score = StringUtil::SimilarityRating(table, lookup.GetEntryName());
    if (score > best.score) {
      best.score = score;
      best.name = duckdb::Identifier(table);
    }
  }
  return best;
}

void LakeSchema::Scan(duckdb::ClientContext& context, duckdb::CatalogType type,
                      const std::function<void(duckdb::CatalogEntry&)>& visit) {
  if (type != duckdb::CatalogType::TABLE_ENTRY) return;
  LakeTransaction& transaction = LakeTransaction::Get(context, lake_);
  const std::vector<std::string> names = transaction.ListTables(name.GetIdentifierName());
  std::vector<ViewPtr> views(names.size());
  for (size_t index = 0; index < names.size(); ++index) {
    if (const auto table = transaction.FindOpen(NameOf(names[index]))) views[index] = table->transaction().view();
  }
  std::vector<duckdb::unique_ptr<duckdb::CatalogEntry>> entries(names.size());
  const auto describe = [&](size_t index) {
    try {
      const ViewPtr view = views[index] ? views[index] : transaction.Peek(NameOf(names[index]));
      if (view) entries[index] = LakeTable::Describe(*this, names[index], view->metadata());
    } catch (const Error&) {
      // One damaged table must not hide the others. A query on it gives the error.
      entries[index] = NewListingTable(*this, names[index], Unreadable());
    }
  };
  GetRuntime(context).ParallelFor(names.size(), describe, /*waits=*/true);
  for (size_t index = 0; index < names.size(); ++index) {
    if (!entries[index]) continue;
    KeepOidStable(names[index], *entries[index]);
    visit(*Keep(context, std::move(entries[index])));
  }
}

void LakeSchema::KeepOidStable(const std::string& table, duckdb::CatalogEntry& entry) {
  const std::lock_guard lock(oids_mutex_);
  entry.oid = oids_.try_emplace(table, entry.oid).first->second;
}

std::shared_ptr<OpenTable> LakeSchema::BeginCreate(duckdb::ClientContext& context, const duckdb::CreateTableInfo& info,
                                                   const TableDefinition& definition) {
  const std::string& table_name = info.GetTableName().GetIdentifierName();
  if (!definition.placement.location.empty()) CheckExternalAccess(context, definition.placement.location);
  if (std::shared_ptr<OpenTable> existing = Find(context, table_name)) {
    if (info.on_conflict != OnCreateConflict::REPLACE_ON_CONFLICT) {
      throw Error(ErrorKind::kAlreadyExists, "Table ", existing->table().name,
                  " already exists. CREATE OR REPLACE starts it over and keeps its history.");
    }
    CheckSamePlace(*existing, definition.placement);
    existing->BeginWrite(context).Replace(definition.metadata);
    return existing;
  }
  auto table = LakeTransaction::Get(context, lake_).Place(NameOf(table_name), definition.placement);
  Transaction& creation = table->BeginWrite(context);
  RequireNoStrayFiles(table->table().runtime, table->format().root());
  creation.SetMetadata(definition.metadata);
  return table;
}

LakeSchema::EntryPtr LakeSchema::CreateTable(duckdb::CatalogTransaction transaction,
                                             duckdb::BoundCreateTableInfo& info) {
  duckdb::ClientContext& context = transaction.GetContext();
  const duckdb::CreateTableInfo& create = info.Base();
  const std::string& table_name = create.GetTableName().GetIdentifierName();
  const TableDefinition definition = DefineTable(context, create);
  definition.metadata.schema.Visit(RefuseCollation);
  const bool if_absent = create.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT;
  if (const auto existing = if_absent ? Find(context, table_name) : nullptr) {
    CheckSamePlace(*existing, {definition.placement.format, ""});
    return nullptr;
  }
  try {
    if (definition.metadata.schema.fields.empty()) {
      lake_.CheckImmediateChange(context, "CREATE TABLE without columns");
      CheckExternalAccess(context, definition.placement.location);
      lake_.tables().Adopt(NameOf(table_name), definition.placement);
    } else {
      BeginCreate(context, create, definition)->EndWrite(context, CreationOf(create, /*with_query=*/false));
    }
  } catch (const Error& error) {
    const bool raced = error.kind() == ErrorKind::kAlreadyExists || error.kind() == ErrorKind::kConflict;
    if (!if_absent || !raced || !Find(context, table_name)) throw;
  }
  return nullptr;
}

void LakeSchema::DropEntry(duckdb::ClientContext& context, duckdb::DropInfo& info) {
  lake_.CheckImmediateChange(context, "DROP TABLE");
  const auto& path = info.GetQualifiedName().Path();
  if (path.size() > 1 && !path[path.size() - 2].empty() && !name.EndsWith(path[path.size() - 2].GetIdentifierName())) {
    throw Error(ErrorKind::kInvalidInput, "Cannot drop ", path.back(), ": it is a part of a table, not a table");
  }
  LakeTransaction::Get(context, lake_).ReleaseTables();
  lake_.tables().Drop(NameOf(path.back().GetIdentifierName()), PurgeMarker::IsOn(info));
}

void LakeSchema::Alter(duckdb::CatalogTransaction transaction, duckdb::AlterInfo& info) {
  duckdb::ClientContext& context = transaction.GetContext();
  std::vector<std::string> parts;
  for (const duckdb::Identifier& part : info.GetQualifiedName().Path()) {
    if (!part.empty()) parts.push_back(part.GetIdentifierName());
  }
  const std::shared_ptr<OpenTable> table = OpenTable::Resolve(context, parts);
  if (const auto* rename = dynamic_cast<const duckdb::RenameTableInfo*>(&info)) {
    lake_.CheckImmediateChange(context, "ALTER TABLE ... RENAME TO");
    LakeTransaction::Get(context, lake_).ReleaseTables();
    lake_.tables().Rename(table->name(), NameOf(rename->new_table_name.GetIdentifierName()));
    return;
  }
  AlterTable(context, *table, info);
}

LakeSchema::EntryPtr LakeSchema::CreateView(duckdb::CatalogTransaction /*transaction*/,
                                            duckdb::CreateViewInfo& /*info*/) {
  RefuseStored("views", "Use CREATE TEMPORARY VIEW.");
}

LakeSchema::EntryPtr LakeSchema::CreateFunction(duckdb::CatalogTransaction /*transaction*/,
                                                duckdb::CreateFunctionInfo& /*info*/) {
  RefuseStored("macros", "Use CREATE TEMPORARY MACRO.");
}

LakeSchema::EntryPtr LakeSchema::CreateSequence(duckdb::CatalogTransaction /*transaction*/,
                                                duckdb::CreateSequenceInfo& /*info*/) {
  RefuseStored("sequences", "Use an identity column, or CREATE TEMPORARY SEQUENCE.");
}

LakeSchema::EntryPtr LakeSchema::CreateType(duckdb::CatalogTransaction /*transaction*/,
                                            duckdb::CreateTypeInfo& /*info*/) {
  RefuseStored("types", "Use CREATE TEMPORARY TYPE.");
}

LakeSchema::EntryPtr LakeSchema::CreateIndex(duckdb::CatalogTransaction /*transaction*/,
                                             duckdb::CreateIndexInfo& /*info*/, duckdb::TableCatalogEntry& /*table*/) {
  RefuseStored("indexes", "OPTIMIZE ... ZORDER BY speeds up look-ups.");
}

Operation CreationOf(const duckdb::CreateTableInfo& info, bool with_query) {
  Operation operation;
  const bool replaces = info.on_conflict == OnCreateConflict::REPLACE_ON_CONFLICT;
  operation.name = Concat(replaces ? "CREATE OR REPLACE TABLE" : "CREATE TABLE", with_query ? " AS SELECT" : "");
  return operation;
}

}  // namespace lakebed::sql
