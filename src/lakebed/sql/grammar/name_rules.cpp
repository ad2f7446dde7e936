// Names that DuckDB does not know: the schema `default` without quotes, tables by path, and arguments called `table`.

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/peg/matcher/identifier_matcher.hpp"
#include "lakebed/catalog/catalog.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/grammar/path_names.hpp"
#include "lakebed/sql/grammar/rules.hpp"

namespace lakebed::sql {
namespace {

using duckdb::Identifier;
using duckdb::QualifiedName;

// The name of a catalog or schema, or the reserved word `default`.
class QualifierMatcher final : public duckdb::IdentifierMatcher {
 public:
  using IdentifierMatcher::IdentifierMatcher;

  duckdb::MatcherResult MatchAtomic(duckdb::MatchState& state) const override {
    const auto token = state.token_iterator.Current();
    if (!token || !duckdb::StringUtil::CIEquals(token->text, kDefaultSchema)) {
      return IdentifierMatcher::MatchAtomic(state);
    }
    state.token_iterator.Advance();
    state.UpdateMaxTokenIndex();
    return state.AllocateParseResult<duckdb::IdentifierParseResult>(kDefaultSchema, token->offset, token->length);
  }
};

void AllowDefaultIn(Rules& rules, const std::string& qualification, duckdb::SuggestionState suggestion) {
  rules.DefineToken("Lake" + qualification, [suggestion](const duckdb::PEGKeywordHelper& keywords) {
    return duckdb::make_uniq<QualifierMatcher>(suggestion, keywords);
  });
  rules.Reword(qualification + " <- Lake" + qualification + " '.'");
}

void RoutePathParts(const Syntax&, duckdb::vector<std::string>& parts) {
  if (!HoldsPath(parts)) return;
  const std::string format = duckdb::StringUtil::Lower(parts[0]);
  if (format == "parquet" || format == "csv" || format == "json") {
    throw Error(ErrorKind::kUnsupported, "Only delta and iceberg stand before a path. Read files with read_", format,
                "('", parts[1], "'), and a folder of them with a pattern such as 'folder/**/*.", format, "'.");
  }
  if (!NamesPath(parts)) return;
  parts[0] = format;
  parts.insert(parts.begin(), kPathCatalog);
}

void RoutePathName(const Syntax& syntax, QualifiedName& name) {
  if (name.Path().size() < 2) return;
  auto parts = duckdb::IdentifiersToStrings(name.Path());
  RoutePathParts(syntax, parts);
  name = QualifiedName::FromPath(duckdb::StringsToIdentifiers(parts));
}

void RoutePathTable(const Syntax& syntax, duckdb::unique_ptr<duckdb::BaseTableRef>& table) {
  RoutePathName(syntax, table->GetQualifiedNameMutable());
}

QualifiedName DefaultSchemaName(const Syntax&) { return {Identifier(kDefaultSchema)}; }

duckdb::vector<std::string> NameInDefaultSchema(const Syntax& syntax) {
  duckdb::vector<std::string> parts = {kDefaultSchema};
  for (std::string& part : syntax.Texts("ReservedIdentifier")) parts.push_back(std::move(part));
  return parts;
}

duckdb::FunctionArgument ReservedArgument(const Syntax& syntax) {
  const Identifier name(syntax.Has("TABLE") ? "table" : "where");
  ExpressionPtr value = syntax["LakeValue"].Expression();
  value->SetAlias(name);
  return {name, std::move(value)};
}

}  // namespace

void AddNameRules(Rules& rules) {
  AllowDefaultIn(rules, "CatalogQualification", duckdb::SuggestionState::SUGGEST_CATALOG_NAME);
  AllowDefaultIn(rules, "SchemaQualification", duckdb::SuggestionState::SUGGEST_SCHEMA_NAME);
  rules.Append("QualifiedName", "LakeDefaultSchema <- 'DEFAULT'", DefaultSchemaName);
  rules.Append("UseTarget", "LakeUseDefault <- 'DEFAULT'", DefaultSchemaName);
  rules.Append("CommentTarget", "LakeCommentTarget <- 'DEFAULT' ('.' ReservedIdentifier)+", NameInDefaultSchema);

  rules.Amend("BaseTableName", RoutePathTable);
  rules.Amend("QualifiedName", RoutePathName);
  rules.Amend("CommentTarget", RoutePathParts);

  rules.Append("FunctionArgument", "LakeReservedArgument <- ('TABLE' / 'WHERE') NamedParameterAssignment LakeValue",
               ReservedArgument);
}

}  // namespace lakebed::sql
