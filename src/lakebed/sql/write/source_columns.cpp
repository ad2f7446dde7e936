#include "lakebed/sql/write/source_columns.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "duckdb/common/file_system.hpp"
#include "duckdb/common/multi_file/multi_file_states.hpp"
#include "duckdb/parser/expression/list.hpp"
#include "duckdb/parser/query_node/select_node.hpp"
#include "duckdb/parser/statement/list.hpp"
#include "duckdb/parser/tableref/list.hpp"
#include "duckdb/planner/expression_binder.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/ddl/ddl.hpp"
#include "lakebed/sql/grammar/write_markers.hpp"

namespace lakebed::sql {
namespace {

using duckdb::Identifier;
using duckdb::MergeActionType;
using duckdb::MergeIntoAction;

// Binding a file's reader takes its first bytes, which a pipe does not give twice.
void RefusePipes(duckdb::ClientContext& context, const duckdb::LogicalOperator& plan) {
  for (const auto& child : plan.children) RefusePipes(context, *child);
  if (plan.type != duckdb::LogicalOperatorType::LOGICAL_GET) return;
  const auto& get = plan.Cast<duckdb::LogicalGet>();
  const auto* files = dynamic_cast<const duckdb::MultiFileBindData*>(get.bind_data.get());
  if (files == nullptr || get.GetTable()) return;
  const std::string path = files->file_list->GetFirstFile().path;
  if (path.starts_with('/') && duckdb::FileSystem::GetFileSystem(context).IsPipe(path)) {
    throw Error(ErrorKind::kUnsupported, "This statement reads its source's columns first, and ", path,
                " can be read only once. Load it into a temporary table, or name the columns.");
  }
}

// Binds `SELECT items FROM from` under the statement's CTEs, for its column names and types only.
std::vector<Field> ColumnsOf(duckdb::Binder& binder, const duckdb::QueryNode& statement,
                             duckdb::unique_ptr<duckdb::TableRef> from,
                             duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> items = {}) {
  duckdb::SelectNode select;
  select.cte_map = statement.cte_map.Copy();
  select.select_list = std::move(items);
  if (select.select_list.empty()) select.select_list.push_back(duckdb::make_uniq<duckdb::StarExpression>());
  select.from_table = std::move(from);
  const auto child = duckdb::Binder::CreateBinder(binder.context, &binder);
  child->SetCanContainNulls(true);
  const duckdb::BoundStatement bound = child->Bind(static_cast<duckdb::QueryNode&>(select));
  RefusePipes(binder.context, *bound.plan);
  std::vector<Field> fields;
  for (size_t column = 0; column < bound.names.size(); ++column) {
    fields.push_back(Field::Of(bound.names[column].GetIdentifierName(), bound.types[column]));
  }
  return fields;
}

std::optional<TableMetadata> Evolve(duckdb::ClientContext& context, const LakeTable& table,
                                    const std::vector<Field>& incoming) {
  TableMetadata proposed = table.metadata();
  if (!EvolveSchema(proposed, incoming)) return std::nullopt;
  Transaction& transaction = table.table()->transaction();
  BindMode& mode = Session::Get(context).bind_mode();
  mode.evolving = &transaction;
  mode.evolved = table.table()->format().Admit(transaction.base().get(), &table.metadata(), proposed, false).metadata;
  return proposed;
}

bool HasColumn(const std::vector<Field>& fields, const std::string& name) {
  return std::ranges::any_of(fields,
                             [&](const Field& field) { return duckdb::StringUtil::CIEquals(field.name, name); });
}

// DuckDB's `*` goes by position. Someone who means Spark's, which goes by name, must not get another column's values.
void CheckPositionsAgree(const Schema& schema, const std::vector<Field>& source) {
  for (size_t position = 0; position < std::min(source.size(), schema.fields.size()); ++position) {
    const std::string& given = source[position].name;
    const std::string& filled = schema.fields[position].name;
    if (duckdb::StringUtil::CIEquals(given, filled) || !HasColumn(schema.fields, given)) continue;
    throw Error(ErrorKind::kSchema,
                "The source lacks some of the table's columns, so * would go by position and put its ", given,
                " into column ", filled, ". Name the columns, or write BY NAME in place of *.");
  }
  if (source.size() == schema.fields.size()) return;
  const auto lacked =
      std::ranges::find_if(schema.fields, [&](const Field& each) { return !HasColumn(source, each.name); });
  throw Error(ErrorKind::kSchema, "* stands for all of the table's columns, and the source has no ", lacked->name,
              ". Name the columns, or write BY NAME in place of *.");
}

bool TakesEveryName(const MergeIntoAction& action) {
  return IsStar(action) || action.column_order == duckdb::InsertColumnOrder::INSERT_BY_NAME;
}

// The values that actions give to columns that the table lacks, named after those columns.
duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> ValuesForNewColumns(const duckdb::MergeQueryNode& merge,
                                                                                 const Schema& schema) {
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> values;
  duckdb::identifier_set_t seen;
  for (const auto& [when, actions] : merge.actions) {
    for (const auto& action : actions) {
      const auto& columns = action->update_info ? action->update_info->columns : action->insert_columns;
      const auto& expressions = action->update_info ? action->update_info->expressions : action->expressions;
      for (size_t index = 0; index < std::min(columns.size(), expressions.size()); ++index) {
        if (schema.Find(columns[index].GetIdentifierName()) != nullptr || !seen.insert(columns[index]).second) continue;
        values.push_back(expressions[index]->Copy());
        values.back()->SetAlias(columns[index]);
      }
    }
  }
  return values;
}

// What the source's columns can be qualified with. It gets an alias if it has no name.
std::optional<Identifier> SourceName(duckdb::TableRef& source) {
  if (source.type == duckdb::TableReferenceType::JOIN) return std::nullopt;
  if (source.alias.empty()) {
    if (source.type == duckdb::TableReferenceType::BASE_TABLE) return source.Cast<duckdb::BaseTableRef>().Table();
    source.alias = "merge_source";
  }
  return source.alias;
}

void SpellOut(MergeIntoAction& action, const Schema& schema, const std::vector<Field>& source,
              const Identifier& alias) {
  const bool updates = action.action_type == MergeActionType::MERGE_UPDATE;
  if (updates) action.update_info = duckdb::make_uniq<duckdb::UpdateSetInfo>();
  for (const Field& field : schema.fields) {
    if (!HasColumn(source, field.name) || (updates && field.identity)) continue;
    const Identifier name(field.name);
    (updates ? action.update_info->columns : action.insert_columns).push_back(name);
    (updates ? action.update_info->expressions : action.expressions)
        .push_back(duckdb::make_uniq<duckdb::ColumnRefExpression>(name, alias));
  }
  action.column_order = duckdb::InsertColumnOrder::INSERT_BY_POSITION;
}

}  // namespace

std::optional<TableMetadata> EvolveForInsert(duckdb::Binder& binder, const LakeTable& table,
                                             duckdb::InsertQueryNode& insert) {
  if (!insert.select_statement) return std::nullopt;
  auto query = duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(insert.select_statement->Copy());
  std::vector<Field> incoming = ColumnsOf(binder, insert, duckdb::make_uniq<duckdb::SubqueryRef>(std::move(query)));
  if (insert.column_order == duckdb::InsertColumnOrder::INSERT_BY_POSITION) {
    // Columns beyond the table's keep the names that the query gives them.
    const std::vector<Field>& existing = table.metadata().schema.fields;
    const size_t named = std::min(incoming.size(), insert.columns.empty() ? existing.size() : insert.columns.size());
    for (size_t index = 0; index < named; ++index) {
      incoming[index].name = insert.columns.empty() ? existing[index].name : insert.columns[index].GetIdentifierName();
    }
  }
  return Evolve(binder.context, table, incoming);
}

std::optional<TableMetadata> MatchMergeColumns(duckdb::Binder& binder, const LakeTable& table,
                                               duckdb::MergeQueryNode& merge, bool evolves) {
  std::vector<MergeIntoAction*> stars;
  bool takes_every_name = false;
  for (auto& [when, actions] : merge.actions) {
    for (auto& action : actions) {
      if (IsStar(*action)) stars.push_back(action.get());
      takes_every_name = takes_every_name || TakesEveryName(*action);
    }
  }
  if (stars.empty() && !evolves) return std::nullopt;
  const std::vector<Field> source = ColumnsOf(binder, merge, merge.source->Copy());

  std::optional<TableMetadata> proposed;
  if (evolves) {
    std::vector<Field> incoming = takes_every_name ? source : std::vector<Field>();
    if (auto values = ValuesForNewColumns(merge, table.metadata().schema); !values.empty()) {
      for (Field& field : ColumnsOf(binder, merge, merge.source->Copy(), std::move(values))) {
        if (!HasColumn(incoming, field.name)) incoming.push_back(std::move(field));
      }
    }
    proposed = Evolve(binder.context, table, incoming);
  }

  const Schema& schema = proposed ? proposed->schema : table.metadata().schema;
  const bool by_name = evolves || std::ranges::all_of(schema.fields, [&](const Field& field) {
                         return HasColumn(source, field.name) || field.identity || !field.generation_expression.empty();
                       });
  if (!by_name) {
    CheckPositionsAgree(schema, source);
    return proposed;
  }
  const std::optional<Identifier> alias = SourceName(*merge.source);
  for (MergeIntoAction* action : stars) {
    if (alias) {
      SpellOut(*action, schema, source, *alias);
    } else {
      action->column_order = duckdb::InsertColumnOrder::INSERT_BY_NAME;
    }
  }
  return proposed;
}

}  // namespace lakebed::sql
