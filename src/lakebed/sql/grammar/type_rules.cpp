// Spark's ARRAY<...>, MAP<...> and STRUCT<...>. The tokenizer joins closing brackets into one operator, such as `>>`,
// which PEG rules cannot split. So one matcher takes the whole type and spells it as DuckDB does.

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/expression/cast_expression.hpp"
#include "duckdb/parser/parser.hpp"
#include "lakebed/sql/grammar/rules.hpp"

namespace lakebed::sql {
namespace {

bool IsWordOrNumber(const duckdb::MatcherToken& token) {
  return token.type == duckdb::TokenType::KEYWORD || token.type == duckdb::TokenType::IDENTIFIER ||
         token.type == duckdb::TokenType::NUMBER_LITERAL;
}

// If the tokens start with one of the three words and `<`, takes them and returns the word in capitals.
std::string TakeOpening(duckdb::TokenIterator& tokens) {
  if (tokens.Position() + 1 >= tokens.Size() || tokens.GetToken(tokens.Position() + 1).text != "<") return "";
  std::string word = duckdb::StringUtil::Upper(tokens.Current()->text);
  if (word != "ARRAY" && word != "MAP" && word != "STRUCT") return "";
  tokens.Advance(2);
  return word;
}

std::optional<std::string> TakeAngleType(duckdb::TokenIterator& tokens) {
  std::string text;
  std::vector<const char*> closers;
  do {
    if (const std::string word = TakeOpening(tokens); !word.empty()) {
      text += word == "ARRAY" ? " " : " " + word + "(";
      closers.push_back(word == "ARRAY" ? "[]" : ")");
      continue;
    }
    if (closers.empty() || tokens.AtEnd()) return std::nullopt;
    const duckdb::MatcherToken& token = *tokens.Current();
    tokens.Advance();
    if (std::ranges::all_of(token.text, [](char each) { return each == '>'; })) {
      if (token.text.size() > closers.size()) return std::nullopt;
      for (size_t i = 0; i < token.text.size(); ++i, closers.pop_back()) text += closers.back();
    } else if (IsWordOrNumber(token)) {
      // Spark lets a reserved word name a struct's member.
      const bool names_member =
          token.type == duckdb::TokenType::KEYWORD && !tokens.AtEnd() && tokens.Current()->text == ":";
      text += names_member ? " \"" + token.text + "\"" : " " + token.text;
    } else if (token.text.size() == 1 && std::string_view(",()[]").find(token.text) != std::string_view::npos) {
      text += token.text;
    } else if (token.text != ":") {
      return std::nullopt;
    }
  } while (!closers.empty());
  return text;
}

class AngleTypeMatcher final : public TokenMatcher {
 public:
  duckdb::MatcherResult MatchAtomic(duckdb::MatchState& state) const override {
    duckdb::TokenIterator tokens(state.token_iterator);
    std::optional<std::string> text = TakeAngleType(tokens);
    // Before a string it would be read as a typed literal, but `map < 1 AND b > 'x'` compares columns.
    if (!text || (!tokens.AtEnd() && tokens.Current()->type == duckdb::TokenType::STRING_LITERAL)) {
      return duckdb::MatcherResult::Failure();
    }
    const duckdb::idx_t start = state.token_iterator.Current()->offset;
    const duckdb::idx_t end = tokens.Previous().offset + tokens.Previous().length;
    state.token_iterator.SetPosition(tokens);
    state.UpdateMaxTokenIndex();
    return state.AllocateParseResult<duckdb::TokenParseResult>(std::move(*text), start, end - start);
  }

  void InitializeFirstSet(duckdb::MatcherFirstSet& first, const duckdb::GrammarLiteralTable& table) const override {
    for (const char* word : {"ARRAY", "MAP", "STRUCT"}) first.AddLiteral(table.Lookup(word).LiteralId());
  }
};

ExpressionPtr AngleType(const Syntax& syntax) {
  duckdb::Parser parser(syntax.transformer().options);
  const auto casts = parser.ParseExpressionList("CAST(NULL AS" + syntax.Text() + ")");
  if (casts.size() != 1 || casts[0]->GetExpressionClass() != duckdb::ExpressionClass::CAST) {
    throw duckdb::ParserException("The brackets of a type do not match:%s", syntax.Text());
  }
  return casts[0]->Cast<duckdb::CastExpression>().TargetType().Copy();
}

}  // namespace

void AddTypeRules(Rules& rules) {
  rules.DefineToken("LakeAngleTokens",
                    [](const duckdb::PEGKeywordHelper&) { return duckdb::make_uniq<AngleTypeMatcher>(); });
  rules.Prepend("TypeVariations", "LakeAngleType <- LakeAngleTokens", AngleType);
}

}  // namespace lakebed::sql
