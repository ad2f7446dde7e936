#include "lakebed/sql/grammar/syntax.hpp"

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/peg/parsed_grammar.hpp"
#include "duckdb/parser/tableref/basetableref.hpp"
#include "duckdb/parser/token_iterator.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ParseResult;
using duckdb::ParseResultType;

std::vector<ParseResult*> PartsOf(ParseResult& match) {
  std::vector<ParseResult*> parts;
  switch (match.type) {
    case ParseResultType::LIST:
      for (auto& part : match.Cast<duckdb::ListParseResult>().GetChildren()) parts.push_back(&part.get());
      break;
    case ParseResultType::REPEAT:
      for (auto& part : match.Cast<duckdb::RepeatParseResult>().GetChildren()) parts.push_back(&part.get());
      break;
    case ParseResultType::CHOICE:
      parts.push_back(&match.Cast<duckdb::ChoiceParseResult>().GetResult());
      break;
    case ParseResultType::OPTIONAL:
      if (auto& optional = match.Cast<duckdb::OptionalParseResult>(); optional.HasResult()) {
        parts.push_back(&optional.GetResult());
      }
      break;
    default:
      break;
  }
  return parts;
}

// The rule's name, a keyword in capitals, or nothing for the nodes that only give a rule its structure.
std::string LabelOf(ParseResult& match) {
  switch (match.type) {
    case ParseResultType::KEYWORD:
      return duckdb::StringUtil::Upper(match.Cast<duckdb::KeywordParseResult>().keyword);
    case ParseResultType::CHOICE:
    case ParseResultType::OPTIONAL:
    case ParseResultType::REPEAT:
      return "";
    default:
      return match.GetRule() ? match.GetRule()->name : "";
  }
}

}  // namespace

void Syntax::Collect(ParseResult& parent, std::string_view rule, std::vector<Syntax>& found) const {
  for (ParseResult* part : PartsOf(parent)) {
    const std::string label = LabelOf(*part);
    if (label == rule) {
      found.emplace_back(*transformer_, *part);
    } else if (label.empty() || label == "List" || label == "Parens" ||
               (label.starts_with("Lake") && label != "LakeValue")) {
      Collect(*part, rule, found);
    }
  }
}

std::vector<Syntax> Syntax::All(std::string_view rule) const {
  std::vector<Syntax> found;
  Collect(*match_, rule, found);
  return found;
}

std::optional<Syntax> Syntax::Find(std::string_view rule) const {
  const std::vector<Syntax> found = All(rule);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

Syntax Syntax::First() const { return {*transformer_, *PartsOf(*match_).at(0)}; }

std::string Syntax::Text() const {
  switch (match_->type) {
    case ParseResultType::IDENTIFIER:
      return match_->Cast<duckdb::IdentifierParseResult>().identifier.GetIdentifierName();
    case ParseResultType::KEYWORD:
      return match_->Cast<duckdb::KeywordParseResult>().keyword;
    case ParseResultType::NUMBER:
      return match_->Cast<duckdb::NumberParseResult>().number;
    case ParseResultType::TOKEN:
      return match_->Cast<duckdb::TokenParseResult>().text;
    case ParseResultType::STRING: {
      auto& literal = match_->Cast<duckdb::StringLiteralParseResult>();
      if (literal.string_type != duckdb::SpecialStringCharacter::ESCAPE_STRING) return literal.result;
      return literal.ToExpression()->Cast<duckdb::ConstantExpression>().GetLiteral().text;
    }
    default: {
      std::string text;
      for (ParseResult* part : PartsOf(*match_)) text += Syntax(*transformer_, *part).Text();
      return text;
    }
  }
}

std::vector<std::string> Syntax::Texts(std::string_view rule) const {
  std::vector<std::string> texts;
  for (const Syntax& part : All(rule)) texts.push_back(part.Text());
  return texts;
}

std::string Syntax::Source() const {
  const duckdb::TokenIterator& tokens = transformer_->token_iterator;
  const duckdb::QueryLocation place = match_->GetLocation();
  // The iterator stands behind the statement.
  duckdb::idx_t index = std::min(tokens.Position(), tokens.Size());
  while (index > 0 && tokens.GetToken(index - 1).offset >= place.offset) --index;
  std::string source;
  for (; index < tokens.Size() && tokens.GetToken(index).offset < place.offset + place.length; ++index) {
    source += (source.empty() ? "" : " ") + tokens.GetToken(index).text;
  }
  return source;
}

std::vector<std::string> Syntax::TableParts() const {
  const auto table = (*this)["BaseTableName"].As<duckdb::unique_ptr<duckdb::BaseTableRef>>();
  return duckdb::IdentifiersToStrings(table->GetQualifiedName().Path());
}

}  // namespace lakebed::sql
