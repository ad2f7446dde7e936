#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lakebed::sql {

struct SparkToken {
  enum class Kind : uint8_t { kWord, kQuotedName, kString, kNumber, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  // Without quotes and escapes. A number keeps its suffix.
  std::string text;

  bool IsName() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  // Whether it is that symbol, or that word in any case.
  bool Is(std::string_view word_or_symbol) const;
};

// Splits an expression of Spark SQL. The last token is `kEnd`.
std::vector<SparkToken> TokenizeSpark(std::string_view text);

}  // namespace lakebed::sql
