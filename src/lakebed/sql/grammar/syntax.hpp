#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/parser/peg/transformer/peg_transformer.hpp"

namespace lakebed::sql {

using ExpressionPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;
using StatementPtr = duckdb::unique_ptr<duckdb::SQLStatement>;

// What one rule matched. Its parts are found by their rules' names, so that no code counts positions. A search looks
// inside Lakebed's rules, whose names start with `Lake`, but not inside DuckDB's.
class Syntax {
 public:
  Syntax(duckdb::PEGTransformer& transformer, duckdb::ParseResult& match)
      : transformer_(&transformer), match_(&match) {}

  // Those that do not lie within each other, in the statement's order.
  std::vector<Syntax> All(std::string_view rule) const;
  std::optional<Syntax> Find(std::string_view rule) const;
  // For a part that the rule requires.
  Syntax operator[](std::string_view rule) const { return Find(rule).value(); }
  Syntax First() const;
  // Whether it holds a match of the rule, or the keyword, which is written in capitals.
  bool Has(std::string_view rule_or_keyword) const { return Find(rule_or_keyword).has_value(); }

  // The result of the rule's own transform.
  template <typename Result>
  Result As() const {
    const auto depth_guard = transformer_->StackCheck();
    return transformer_->Transform<Result>(*match_);
  }
  // Of a `LakeValue`.
  ExpressionPtr Expression() const { return First().As<ExpressionPtr>(); }
  // Of a name, string or number: its text without quotes.
  std::string Text() const;
  // The same for each part that matched the rule.
  std::vector<std::string> Texts(std::string_view rule) const;
  // Its tokens as they were written, with spaces between.
  std::string Source() const;
  // The parts of the `BaseTableName` in it.
  std::vector<std::string> TableParts() const;

  duckdb::PEGTransformer& transformer() const { return *transformer_; }

 private:
  void Collect(duckdb::ParseResult& parent, std::string_view rule, std::vector<Syntax>& found) const;

  duckdb::PEGTransformer* transformer_;
  duckdb::ParseResult* match_;
};

}  // namespace lakebed::sql
