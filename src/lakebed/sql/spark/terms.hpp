#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lakebed/model/schema.hpp"

namespace lakebed::sql {

// An expression of Spark SQL, as DuckDB SQL that computes the same value. The functions below build one from its
// parts, and refuse whatever the two engines could compute differently.
struct Term {
  // Needs no parentheses around it.
  std::string sql;
  // The type that Spark gives it.
  LogicalType type;
  // Set for a string or an integer that is written out.
  std::optional<std::string> literal;
};

// Throws kUnsupported. `what` is a noun, such as "the function md5".
[[noreturn]] void RefuseSparkSql(const std::string& what);

Term StringTerm(const std::string& text);
// With its sign and suffix, as in `-1L`.
Term NumberTerm(std::string text);
Term CastTerm(const Term& term, const LogicalType& target);
// Casts the terms so that they can be compared or chosen from, and returns their common type.
LogicalType UnifyTerms(std::span<Term> terms);
// `op` is one of + - * / % div.
Term ArithmeticTerm(const std::string& op, const Term& left, const Term& right);
Term RequireType(Term term, const LogicalType& type);
std::string JoinTerms(std::span<const Term> terms, const std::string& separator);

// `name` is in lower case.
Term FunctionTerm(const std::string& name, std::vector<Term> arguments);

// The translation of a whole expression.
Term ParseSparkSql(const std::string& text, const Schema& schema);

bool IsSparkInteger(const LogicalType& type);
bool IsSparkTime(const LogicalType& type);

}  // namespace lakebed::sql
