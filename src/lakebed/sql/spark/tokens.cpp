#include "lakebed/sql/spark/tokens.hpp"

#include <array>

#include "duckdb/common/string_util.hpp"
#include "lakebed/sql/spark/terms.hpp"

namespace lakebed::sql {
namespace {

using duckdb::StringUtil;
using TokenKind = SparkToken::Kind;

bool IsWordCharacter(char each) {
  return StringUtil::CharacterIsAlphaNumeric(each) || each == '_' || static_cast<unsigned char>(each) >= 0x80;
}

std::string Unescaped(char escaped) {
  switch (escaped) {
    case 'b':
      return "\b";
    case 'n':
      return "\n";
    case 'r':
      return "\r";
    case 't':
      return "\t";
    case 'Z':
      return "\x1a";
    // These keep their backslash, for LIKE.
    case '%':
    case '_':
      return {'\\', escaped};
    default:
      if (escaped == 'u' || escaped == 'U' || StringUtil::CharacterIsDigit(escaped))
        RefuseSparkSql("an escape by number");
      return {escaped};
  }
}

// Each of these takes one token from the front of `rest`.

SparkToken TakeQuoted(std::string_view& rest) {
  const char quote = rest[0];
  SparkToken token = {quote == '`' ? TokenKind::kQuotedName : TokenKind::kString, ""};
  for (size_t i = 1; i < rest.size(); ++i) {
    const bool has_next = i + 1 < rest.size();
    if (rest[i] == '\\' && quote != '`' && has_next) {
      token.text += Unescaped(rest[++i]);
    } else if (rest[i] != quote) {
      token.text += rest[i];
    } else if (has_next && rest[i + 1] == quote) {
      // Spark 3 reads two strings here, and Spark 4 one with a quote in it.
      if (quote != '`') RefuseSparkSql("a doubled quote");
      token.text += rest[++i];
    } else {
      rest.remove_prefix(i + 1);
      return token;
    }
  }
  RefuseSparkSql("a quote that is not closed");
}

SparkToken Take(std::string_view& rest, TokenKind kind, size_t length) {
  SparkToken token = {kind, std::string(rest.substr(0, length))};
  rest.remove_prefix(length);
  return token;
}

SparkToken TakeNumber(std::string_view& rest) {
  const auto continues = [&](size_t i) {
    const bool signs_exponent = (rest[i] == '-' || rest[i] == '+') && StringUtil::CharacterToLower(rest[i - 1]) == 'e';
    return IsWordCharacter(rest[i]) || rest[i] == '.' || signs_exponent;
  };
  size_t length = 1;
  while (length < rest.size() && continues(length)) ++length;
  return Take(rest, TokenKind::kNumber, length);
}

SparkToken TakeWord(std::string_view& rest) {
  size_t length = 1;
  while (length < rest.size() && IsWordCharacter(rest[length])) ++length;
  return Take(rest, TokenKind::kWord, length);
}

SparkToken TakeSymbol(std::string_view& rest) {
  // The last two start comments, which must not be read as arithmetic.
  static constexpr std::array<std::string_view, 10> kLongSymbols = {
      "<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "--", "/*"};
  for (const std::string_view symbol : kLongSymbols) {
    if (rest.starts_with(symbol)) return Take(rest, TokenKind::kSymbol, symbol.size());
  }
  return Take(rest, TokenKind::kSymbol, 1);
}

}  // namespace

bool SparkToken::Is(std::string_view word_or_symbol) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && StringUtil::CIEquals(text, std::string(word_or_symbol));
}

std::vector<SparkToken> TokenizeSpark(std::string_view text) {
  std::vector<SparkToken> tokens;
  while (!text.empty()) {
    const char first = text[0];
    if (StringUtil::CharacterIsSpace(first)) {
      text.remove_prefix(1);
    } else if (first == '\'' || first == '"' || first == '`') {
      tokens.push_back(TakeQuoted(text));
    } else if (StringUtil::CharacterIsDigit(first) ||
               (first == '.' && text.size() > 1 && StringUtil::CharacterIsDigit(text[1]))) {
      tokens.push_back(TakeNumber(text));
    } else {
      tokens.push_back(IsWordCharacter(first) ? TakeWord(text) : TakeSymbol(text));
    }
  }
  tokens.emplace_back();
  return tokens;
}

}  // namespace lakebed::sql
