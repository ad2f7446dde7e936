// Spark's forms of INSERT, UPDATE and MERGE, as DuckDB's statements with the markers of write_markers.hpp.

#include <algorithm>
#include <span>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/expression/columnref_expression.hpp"
#include "duckdb/parser/expression/star_expression.hpp"
#include "duckdb/parser/query_node/insert_query_node.hpp"
#include "duckdb/parser/query_node/merge_query_node.hpp"
#include "duckdb/parser/query_node/update_query_node.hpp"
#include "duckdb/parser/statement/update_statement.hpp"
#include "duckdb/parser/tableref/emptytableref.hpp"
#include "duckdb/parser/tableref/subqueryref.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/type_fit.hpp"
#include "lakebed/sql/grammar/rules.hpp"
#include "lakebed/sql/grammar/write_markers.hpp"

namespace lakebed::sql {
namespace {

using duckdb::Identifier;
using duckdb::make_uniq;
using ExpressionList = duckdb::vector<ExpressionPtr>;
using ActionPtr = duckdb::unique_ptr<duckdb::MergeIntoAction>;

// Joins the parts of an assignment's target into one name, until the statement's table is known.
constexpr char kPartSeparator = '\x1f';

ExpressionList ListOfOne(ExpressionPtr expression) {
  ExpressionList list;
  list.push_back(std::move(expression));
  return list;
}

void AddMarker(duckdb::CommonTableExpressionMap& ctes, const char* name, ExpressionList items) {
  auto query = make_uniq<duckdb::SelectNode>();
  query->select_list = std::move(items);
  query->from_table = make_uniq<duckdb::EmptyTableRef>();
  auto cte = make_uniq<duckdb::CommonTableExpressionInfo>();
  cte->query_node = std::move(query);
  ctes.map[name] = std::move(cte);
}

void MarkEvolution(const Syntax& syntax, duckdb::CommonTableExpressionMap& ctes) {
  if (syntax.Has("LakeEvolution")) AddMarker(ctes, kEvolveMarker, ListOfOne(duckdb::ConstantExpression::Integer(1)));
}

ExpressionList PartitionItems(const Syntax& syntax) {
  ExpressionList items;
  duckdb::identifier_set_t seen;
  for (const Syntax& entry : syntax.All("LakePartitionValue")) {
    const Identifier column(entry["ColId"].Text());
    if (!seen.insert(column).second)
      throw Error(ErrorKind::kInvalidInput, "PARTITION names ", entry["ColId"].Text(), " twice");
    if (const auto value = entry.Find("LakeValue")) {
      items.push_back(value->Expression());
      items.back()->SetAlias(column);
    } else {
      items.push_back(make_uniq<duckdb::ColumnRefExpression>(column));
    }
  }
  return items;
}

StatementPtr SparkInsert(const Syntax& syntax) {
  auto statement = make_uniq<duckdb::InsertStatement>();
  auto& insert = *statement->node;
  if (const auto with = syntax.Find("WithClause")) insert.cte_map = with->As<duckdb::CommonTableExpressionMap>();
  insert.qualified_name = syntax["BaseTableName"].As<duckdb::unique_ptr<duckdb::BaseTableRef>>()->GetQualifiedName();
  if (const auto order = syntax.Find("ByNameOrPosition")) insert.column_order = order->As<duckdb::InsertColumnOrder>();
  if (const auto columns = syntax.Find("InsertColumnList")) {
    insert.columns = duckdb::StringsToIdentifiers(columns->As<duckdb::vector<std::string>>());
  }

  MarkEvolution(syntax, insert.cte_map);
  ExpressionList partition = PartitionItems(syntax);
  if (const auto where = syntax.Find("LakeWhere")) {
    if (syntax.Has("OVERWRITE") || !partition.empty()) {
      throw Error(ErrorKind::kInvalidInput,
                  "REPLACE WHERE goes with plain INSERT INTO, not with OVERWRITE or PARTITION");
    }
    AddMarker(insert.cte_map, kReplaceWhereMarker, ListOfOne((*where)["LakeValue"].Expression()));
  } else if (syntax.Has("OVERWRITE")) {
    if (partition.empty()) partition.push_back(make_uniq<duckdb::StarExpression>());
    AddMarker(insert.cte_map, kOverwriteMarker, std::move(partition));
  } else if (!partition.empty()) {
    AddMarker(insert.cte_map, kPartitionMarker, std::move(partition));
  }
  insert.select_statement = syntax["SelectInsertValues"].As<duckdb::InsertValues>().select_statement;
  return statement;
}

std::string JoinedTarget(const Syntax& syntax) {
  std::string target = syntax["ColumnName"].Text();
  for (const Syntax& part : syntax.All("DotIdentifier")) target += kPartSeparator + part["Identifier"].Text();
  return target;
}

Identifier NameInQueries(const duckdb::TableRef& table) {
  return table.alias.empty() ? table.Cast<duckdb::BaseTableRef>().Table() : table.alias;
}

// The column, and the members below it, without the table's name.
duckdb::vector<Identifier> SplitTarget(const Identifier& target, const Identifier& table) {
  auto parts = duckdb::StringsToIdentifiers(duckdb::StringUtil::Split(target.GetIdentifierName(), kPartSeparator));
  if (parts.size() > 1 && parts[0] == table) parts.erase(parts.begin());
  return parts;
}

ExpressionPtr FunctionOfTwo(const char* function, ExpressionPtr first, const Identifier& name, ExpressionPtr second) {
  second->SetAlias(name);
  duckdb::vector<duckdb::FunctionArgument> arguments;
  arguments.emplace_back(std::move(first));
  arguments.emplace_back(name, std::move(second));
  return make_uniq<duckdb::FunctionExpression>(Identifier(function), std::move(arguments));
}

struct Assignment {
  duckdb::vector<Identifier> path;
  ExpressionPtr value;
};

// The new value of the column or member at `path`, a name that starts with the table's. The assignments all lie in it.
ExpressionPtr AssignedValue(duckdb::vector<Identifier> path, std::span<Assignment> assignments) {
  const size_t depth = path.size() - 1;
  if (std::ranges::any_of(assignments, [&](const Assignment& each) { return each.path.size() == depth; })) {
    if (assignments.size() > 1)
      throw Error(ErrorKind::kInvalidInput, "Multiple assignments to ", path.back().GetIdentifierName());
    // Naming the member makes a missing one an error, where struct_update would add it.
    return FunctionOfTwo("cast_to_type", std::move(assignments[0].value), "",
                         make_uniq<duckdb::ColumnRefExpression>(path));
  }
  ExpressionPtr value = make_uniq<duckdb::ColumnRefExpression>(path);
  while (!assignments.empty()) {
    const Identifier member = assignments[0].path[depth];
    const auto others =
        std::ranges::stable_partition(assignments, [&](const auto& each) { return each.path[depth] == member; });
    const size_t count = assignments.size() - others.size();
    path.push_back(member);
    value = FunctionOfTwo("struct_update", std::move(value), member, AssignedValue(path, assignments.first(count)));
    path.pop_back();
    assignments = assignments.subspan(count);
  }
  return value;
}

// Turns `t.c = 1` into `c = 1`, and `s.x = 1` into an update of the whole struct.
void ResolveTargets(duckdb::UpdateSetInfo& update, const Identifier& table) {
  const auto is_joined = [](const Identifier& name) {
    return name.GetIdentifierName().find(kPartSeparator) != std::string::npos;
  };
  if (std::ranges::none_of(update.columns, is_joined)) return;
  std::vector<Assignment> all;
  for (size_t i = 0; i < update.columns.size(); ++i) {
    all.push_back({SplitTarget(update.columns[i], table), std::move(update.expressions[i])});
    if (all.back().path.size() > kMaxNesting + 1)
      throw Error(ErrorKind::kInvalidInput, "A column's name has too many parts");
  }
  update.columns.clear();
  update.expressions.clear();
  for (std::span rest(all); !rest.empty();) {
    const Identifier column = rest[0].path[0];
    const auto others = std::ranges::stable_partition(rest, [&](const auto& each) { return each.path[0] == column; });
    const auto own = rest.first(rest.size() - others.size());
    const bool whole = own.size() == 1 && own[0].path.size() == 1;
    update.columns.push_back(column);
    update.expressions.push_back(whole ? std::move(own[0].value) : AssignedValue({table, column}, own));
    rest = rest.subspan(own.size());
  }
}

void ResolveUpdate(const Syntax&, StatementPtr& statement) {
  auto& update = *statement->Cast<duckdb::UpdateStatement>().node;
  ResolveTargets(*update.set_info, NameInQueries(*update.table));
}

void ResolveMerge(const Syntax& syntax, StatementPtr& statement) {
  auto& merge = *statement->Cast<duckdb::MergeIntoStatement>().node;
  MarkEvolution(syntax, merge.cte_map);
  const Identifier table = NameInQueries(*merge.target);
  for (auto& [condition, actions] : merge.actions) {
    for (const ActionPtr& action : actions) {
      if (action->update_info) ResolveTargets(*action->update_info, table);
      for (Identifier& column : action->insert_columns) {
        const auto path = SplitTarget(column, table);
        if (path.size() > 1) {
          throw Error(ErrorKind::kInvalidInput, "INSERT takes whole columns of ", table.GetIdentifierName(), ", not ",
                      duckdb::StringUtil::Join(duckdb::IdentifiersToStrings(path), "."));
        }
        if (!path.empty()) column = path[0];
      }
    }
  }
}

ActionPtr QualifiedInsertAction(const Syntax& syntax) {
  auto action = make_uniq<duckdb::MergeIntoAction>();
  for (const Syntax& column : syntax.All("UpdateSetColumnTarget"))
    action->insert_columns.emplace_back(JoinedTarget(column));
  for (const Syntax& value : syntax.All("LakeValue")) action->expressions.push_back(value.Expression());
  return action;
}

void MarkUpdateStar(const Syntax&, ActionPtr& action) {
  if (!action->update_info) MarkUpdateAsStar(*action);
}

void MarkInsertStar(const Syntax& syntax, ActionPtr& action) {
  if (syntax.Has("*") && !syntax.Has("ByNameOrPosition")) MarkInsertAsStar(*action);
}

// ON CONFLICT shares the rule for assignments, and takes plain columns only.
void RefuseJoinedTargets(const Syntax&, duckdb::unique_ptr<duckdb::OnConflictInfo>& conflict) {
  for (const Identifier& column : conflict->set_info->columns) {
    if (column.GetIdentifierName().find(kPartSeparator) != std::string::npos) {
      throw duckdb::ParserException("Qualified column names in UPDATE .. SET not supported");
    }
  }
}

// Only a whole statement's markers are read, so these would run as a plain INSERT.
void RefuseNestedMarkers(const Syntax& /*syntax*/, duckdb::unique_ptr<duckdb::TableRef>& body) {
  const auto& ctes = body->Cast<duckdb::SubqueryRef>().subquery->node->cte_map.map;
  for (const char* marker : {kOverwriteMarker, kPartitionMarker, kReplaceWhereMarker, kEvolveMarker}) {
    if (ctes.find(marker) == ctes.end()) continue;
    throw duckdb::ParserException(
        "An INSERT with OVERWRITE, PARTITION, REPLACE WHERE or SCHEMA EVOLUTION cannot be the body of a CTE. Run it as "
        "a statement of its own");
  }
}

}  // namespace

void AddWriteRules(Rules& rules) {
  rules.Define("LakeEvolution <- 'WITH' 'SCHEMA' 'EVOLUTION'");
  rules.Define("LakePartitionValue <- ColId ('=' LakeValue)?");
  rules.Statement(
      "LakeInsert <- WithClause? 'INSERT' LakeEvolution? ('INTO' / 'OVERWRITE') 'TABLE'? BaseTableName "
      "('PARTITION' Parens(List(LakePartitionValue)))? (ByNameOrPosition / InsertColumnList)? ('REPLACE' LakeWhere)? "
      "ByNameOrPosition? SelectInsertValues",
      SparkInsert);
  rules.Amend("CTEDMLBody", RefuseNestedMarkers);

  rules.Rebuild("UpdateSetColumnTarget", JoinedTarget);
  rules.Amend("UpdateStatement", ResolveUpdate);
  rules.Amend("OnConflictUpdate", RefuseJoinedTargets);

  rules.Define("LakeMergeKeyword <- 'MERGE' LakeEvolution?");
  rules.Reword(
      "MergeIntoStatement <- WithClause? LakeMergeKeyword 'INTO' TargetOptAlias MergeIntoUsingClause JoinQualifier "
      "MergeMatch+ ReturningClause?");
  rules.Amend("MergeIntoStatement", ResolveMerge);
  rules.Amend("UpdateMatchSetAction", MarkUpdateStar);
  rules.Amend("InsertByNameOrPosition", MarkInsertStar);
  // DuckDB's last alternative matches the empty text, so this one goes first. It reads plain columns as DuckDB does.
  rules.Prepend("InsertMatchInfo",
                "LakeInsertAction <- Parens(List(UpdateSetColumnTarget)) 'VALUES' Parens(List(LakeValue))",
                QualifiedInsertAction);
}

}  // namespace lakebed::sql
