#include "lakebed/sql/write/write_statement.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/parser/expression/list.hpp"
#include "duckdb/parser/parsed_expression_iterator.hpp"
#include "duckdb/parser/query_node/list.hpp"
#include "duckdb/parser/statement/list.hpp"
#include "duckdb/parser/tableref/list.hpp"
#include "duckdb/planner/bound_parameter_map.hpp"
#include "duckdb/planner/expression_binder/constant_binder.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/lake_table.hpp"
#include "lakebed/sql/catalog/session.hpp"
#include "lakebed/sql/grammar/write_markers.hpp"
#include "lakebed/sql/spark/settings.hpp"
#include "lakebed/sql/write/source_columns.hpp"

namespace lakebed::sql {
namespace {

using ParsedPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;

// A history entry stays small, whatever the statement.
constexpr size_t kMaxPredicateLength = 4096;

struct WriteState : duckdb::ClientContextState {
  WriteStatement statement;
};

// The select list of a marker that the grammar left, which is removed.
std::optional<duckdb::vector<ParsedPtr>> TakeMarker(duckdb::QueryNode& node, const char* marker) {
  const auto entry = node.cte_map.map.find(duckdb::Identifier(marker));
  if (entry == node.cte_map.map.end()) return std::nullopt;
  auto items = std::move(entry->second->query_node->Cast<duckdb::SelectNode>().select_list);
  node.cte_map.map.erase(entry);
  return items;
}

LakeTable* FindTarget(duckdb::Binder& binder, const duckdb::QualifiedName& name) {
  const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, binder.BindTableName(name));
  return dynamic_cast<LakeTable*>(binder.EntryRetriever().GetEntry(lookup, duckdb::OnEntryNotFound::RETURN_NULL).get());
}

LakeTable& RequireTarget(duckdb::Binder& binder, const duckdb::QualifiedName& name, const char* clause) {
  if (LakeTable* table = FindTarget(binder, name)) return *table;
  // For a missing table, DuckDB's own error is the better one.
  binder.EntryRetriever().GetEntry(
      duckdb::EntryLookupInfo(duckdb::CatalogType::TABLE_ENTRY, binder.BindTableName(name)));
  throw Error(ErrorKind::kInvalidInput, clause, " needs a Delta or Iceberg table, which ", name.Name(), " is not");
}

// Puts the statement's arguments in place of its parameters, as far as they are known.
void FillParameters(duckdb::Binder& binder, ParsedPtr& expression) {
  if (expression->GetExpressionClass() != duckdb::ExpressionClass::PARAMETER) {
    duckdb::ParsedExpressionIterator::EnumerateChildren(*expression,
                                                        [&](ParsedPtr& child) { FillParameters(binder, child); });
    return;
  }
  const auto& arguments = binder.GetParameters()->GetParameterData();
  const auto argument = arguments.find(expression->Cast<duckdb::ParameterExpression>().Identifier());
  if (argument != arguments.end()) expression = duckdb::ConstantExpression::FromValue(argument->second.GetValue());
}

// A subquery may name a file whose address holds credentials, so the history leaves it out.
void HideSubqueries(ParsedPtr& expression) {
  if (expression->GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY) {
    auto& subquery = expression->Cast<duckdb::SubqueryExpression>();
    if (subquery.Subquery()->ToString().find("://") != std::string::npos) {
      expression = duckdb::make_uniq<duckdb::ColumnRefExpression>(duckdb::Identifier("subquery"));
      return;
    }
  }
  duckdb::ParsedExpressionIterator::EnumerateChildren(*expression, HideSubqueries);
}

std::string PredicateText(duckdb::Binder& binder, const duckdb::ParsedExpression& predicate) {
  ParsedPtr copy = predicate.Copy();
  FillParameters(binder, copy);
  HideSubqueries(copy);
  std::string text = copy->ToString();
  if (text.size() <= kMaxPredicateLength) return text;
  size_t end = kMaxPredicateLength;
  while ((static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return text.substr(0, end) + "...";
}

// Gives the rows the values that a PARTITION clause fixes, which the query leaves out.
void AddFixedColumns(duckdb::InsertQueryNode& insert, const Schema& schema, const duckdb::vector<ParsedPtr>& fixed) {
  if (insert.column_order == duckdb::InsertColumnOrder::INSERT_BY_POSITION) {
    if (insert.columns.empty()) {
      for (const Field& field : schema.fields) {
        const auto names_field = [&](const ParsedPtr& item) { return item->GetAlias() == field.name; };
        if (std::ranges::none_of(fixed, names_field)) insert.columns.emplace_back(field.name);
      }
    }
    for (const ParsedPtr& item : fixed) insert.columns.push_back(item->GetAlias());
  }
  if (auto values = insert.GetValuesList()) {
    for (auto& row : values->values) {
      for (const ParsedPtr& item : fixed) row.push_back(item->Copy());
    }
    return;
  }
  auto select = duckdb::make_uniq<duckdb::SelectNode>();
  select->select_list.push_back(duckdb::make_uniq<duckdb::StarExpression>());
  for (const ParsedPtr& item : fixed) select->select_list.push_back(item->Copy());
  select->from_table = duckdb::make_uniq<duckdb::SubqueryRef>(std::move(insert.select_statement));
  insert.select_statement = duckdb::make_uniq<duckdb::SelectStatement>();
  insert.select_statement->node = std::move(select);
}

// Reads a PARTITION clause, and returns how the history shows it.
std::string PreparePartition(duckdb::Binder& binder, duckdb::InsertQueryNode& insert, duckdb::vector<ParsedPtr> items,
                             Overwrite& overwrite) {
  const LakeTable& table = RequireTarget(binder, insert.qualified_name, "PARTITION");
  duckdb::vector<ParsedPtr> fixed;
  std::string shown;
  for (ParsedPtr& item : items) {
    const std::string name = item->GetName().GetIdentifierName();
    shown += (shown.empty() ? "" : ", ") + name;
    if (item->GetAlias().empty()) {
      overwrite.partition.emplace_back(name, std::nullopt);
      continue;
    }
    shown += " = " + PredicateText(binder, *item);
    ParsedPtr copy = item->Copy();
    const auto bound = duckdb::ConstantBinder(binder, binder.context, "PARTITION").Bind(copy);
    if (bound->HasParameter()) throw duckdb::ParameterNotResolvedException();
    overwrite.partition.emplace_back(name, duckdb::ExpressionExecutor::EvaluateScalar(binder.context, *bound));
    fixed.push_back(std::move(item));
  }
  if (!fixed.empty()) AddFixedColumns(insert, table.metadata().schema, fixed);
  return shown;
}

void PrepareOverwrite(duckdb::Binder& binder, duckdb::InsertQueryNode& insert, duckdb::vector<ParsedPtr> items,
                      WriteStatement& write) {
  RequireTarget(binder, insert.qualified_name, "INSERT OVERWRITE");
  write.operation.parameters["mode"] = "Overwrite";
  Overwrite& overwrite = write.overwrite;
  if (items.front()->GetExpressionClass() == duckdb::ExpressionClass::STAR) {
    overwrite.scope = Overwrite::Scope::kTable;
    return;
  }
  write.operation.parameters["partition"] = PreparePartition(binder, insert, std::move(items), overwrite);
  const bool all_named =
      std::ranges::all_of(overwrite.partition, [](const auto& entry) { return entry.second.has_value(); });
  overwrite.scope = all_named ? Overwrite::Scope::kNamedPartitions : Overwrite::Scope::kWrittenPartitions;
}

void PrepareInsert(duckdb::Binder& binder, duckdb::InsertQueryNode& insert, WriteStatement& write) {
  write.operation.name = "WRITE";
  write.operation.parameters["mode"] = "Append";
  if (auto items = TakeMarker(insert, kOverwriteMarker)) PrepareOverwrite(binder, insert, std::move(*items), write);
  if (auto items = TakeMarker(insert, kPartitionMarker))
    PreparePartition(binder, insert, std::move(*items), write.overwrite);
  if (auto items = TakeMarker(insert, kReplaceWhereMarker)) {
    RequireTarget(binder, insert.qualified_name, "REPLACE WHERE");
    FillParameters(binder, items->front());
    write.operation.parameters["mode"] = "Overwrite";
    write.operation.parameters["predicate"] = PredicateText(binder, *items->front());
    write.overwrite.scope = Overwrite::Scope::kPredicate;
    write.overwrite.predicate.reset(items->front().release());
  }
  if (TakeMarker(insert, kEvolveMarker)) {
    write.evolved = EvolveForInsert(binder, RequireTarget(binder, insert.qualified_name, "Schema evolution"), insert);
  }
}

void PrepareMerge(duckdb::Binder& binder, duckdb::MergeQueryNode& merge, WriteStatement& write) {
  write.operation.name = "MERGE";
  for (const duckdb::Identifier& column : merge.using_columns) write.key_names.push_back(column.GetIdentifierName());
  if (merge.join_condition) {
    write.operation.parameters["predicate"] = PredicateText(binder, *merge.join_condition);
    duckdb::ParsedExpressionIterator::VisitExpression<duckdb::ColumnRefExpression>(
        *merge.join_condition, [&](const duckdb::ColumnRefExpression& column) {
          for (const auto& part : column.ColumnNames()) write.key_names.push_back(part.GetIdentifierName());
        });
  } else {
    write.operation.parameters["predicate"] =
        "USING (" + duckdb::StringUtil::Join(duckdb::IdentifiersToStrings(merge.using_columns), ", ") + ")";
  }
  const bool evolves = TakeMarker(merge, kEvolveMarker).has_value();
  if (merge.target->type != duckdb::TableReferenceType::BASE_TABLE) return;
  const auto& name = merge.target->Cast<duckdb::BaseTableRef>().GetQualifiedName();
  LakeTable* table = evolves ? &RequireTarget(binder, name, "Schema evolution") : FindTarget(binder, name);
  if (table == nullptr) return;
  write.evolved = MatchMergeColumns(binder, *table, merge, evolves || MergesEvolveSchema(binder.context));
}

void PrepareDelete(duckdb::Binder& binder, duckdb::DeleteStatement& statement, WriteStatement& write) {
  const duckdb::DeleteQueryNode& deletion = *statement.node;
  write.operation.name = "DELETE";
  if (deletion.condition) {
    write.operation.parameters["predicate"] = PredicateText(binder, *deletion.condition);
  } else if (deletion.using_clauses.empty()) {
    write.overwrite.scope = Overwrite::Scope::kTable;
    // DuckDB parses TRUNCATE into a DELETE.
    std::string text = duckdb::StringUtil::Upper(statement.query);
    duckdb::StringUtil::Trim(text);
    if (text.starts_with("TRUNCATE")) write.operation.name = "TRUNCATE";
  }
}

}  // namespace

WriteStatement& CurrentWrite(duckdb::ClientContext& context) {
  return context.registered_state->GetOrCreate<WriteState>("lakebed_write_statement")->statement;
}

void PrepareWrite(duckdb::Binder& binder, duckdb::SQLStatement& statement) {
  using duckdb::StatementType;
  WriteStatement& write = CurrentWrite(binder.context) = {};
  BindMode& mode = Session::Get(binder.context).bind_mode() = {};
  switch (statement.type) {
    case StatementType::EXPLAIN_STATEMENT:
      PrepareWrite(binder, *statement.Cast<duckdb::ExplainStatement>().stmt);
      break;
    case StatementType::DROP_STATEMENT:
      mode.names_only = true;
      break;
    case StatementType::INSERT_STATEMENT:
      PrepareInsert(binder, *statement.Cast<duckdb::InsertStatement>().node, write);
      break;
    case StatementType::DELETE_STATEMENT:
      mode.rerunnable = true;
      PrepareDelete(binder, statement.Cast<duckdb::DeleteStatement>(), write);
      break;
    case StatementType::UPDATE_STATEMENT:
      mode.rerunnable = true;
      write.operation.name = "UPDATE";
      if (const auto& condition = statement.Cast<duckdb::UpdateStatement>().node->set_info->condition) {
        write.operation.parameters["predicate"] = PredicateText(binder, *condition);
      }
      break;
    case StatementType::MERGE_INTO_STATEMENT:
      mode.rerunnable = true;
      PrepareMerge(binder, *statement.Cast<duckdb::MergeIntoStatement>().node, write);
      break;
    default:
      break;
  }
}

}  // namespace lakebed::sql
