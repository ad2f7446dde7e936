#include "lakebed/sql/spark/terms.hpp"

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "duckdb/common/types/decimal.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::sql {
namespace {

constexpr int kMaxDigits = duckdb::Decimal::MAX_WIDTH_DECIMAL;

bool IsDecimal(const LogicalType& type) { return type.id() == LogicalTypeId::DECIMAL; }
bool IsExact(const LogicalType& type) { return IsSparkInteger(type) || IsDecimal(type); }
bool IsNumber(const LogicalType& type) { return IsExact(type) || type.IsFloating(); }
bool IsNull(const LogicalType& type) { return type.id() == LogicalTypeId::SQLNULL; }
bool IsText(const LogicalType& type) { return type.id() == LogicalTypeId::VARCHAR; }

std::string CastSql(const std::string& sql, const LogicalType& type) {
  return Concat("CAST(", sql, " AS ", type.ToString(), ")");
}

struct Digits {
  int whole = 0;
  int scale = 0;
};

Digits DigitsOf(const LogicalType& type) {
  uint8_t width = 0;
  uint8_t scale = 0;
  type.GetDecimalProperties(width, scale);
  // Spark counts 20 digits for a BIGINT.
  return {type.id() == LogicalTypeId::BIGINT ? 20 : width - scale, scale};
}

LogicalType DecimalOf(Digits digits) {
  // Past 38 digits Spark rounds the fraction, down to six places.
  if (digits.whole + digits.scale > kMaxDigits && digits.scale > 6) RefuseSparkSql("a decimal of more than 38 digits");
  return LogicalType::DECIMAL(std::min(digits.whole + digits.scale, kMaxDigits), digits.scale);
}

LogicalType CommonType(const LogicalType& left, const LogicalType& right) {
  if (left == right || IsNull(right)) return left;
  if (IsNull(left)) return right;
  if (IsNumber(left) && IsNumber(right)) {
    if (left.IsFloating() || right.IsFloating()) return LogicalType::DOUBLE;
    const Digits first = DigitsOf(left);
    const Digits second = DigitsOf(right);
    if (!IsDecimal(left) && !IsDecimal(right)) return first.whole > second.whole ? left : right;
    const Digits both = {std::max(first.whole, second.whole), std::max(first.scale, second.scale)};
    if (both.whole + both.scale > kMaxDigits) RefuseSparkSql("a mix of decimals that needs more than 38 digits");
    return DecimalOf(both);
  }
  if (IsSparkTime(left) && IsSparkTime(right)) {
    const bool zoned = left.id() == LogicalTypeId::TIMESTAMP_TZ || right.id() == LogicalTypeId::TIMESTAMP_TZ;
    return zoned ? LogicalType::TIMESTAMP_TZ : LogicalType::TIMESTAMP;
  }
  RefuseSparkSql(Concat("a mix of ", left.ToString(), " and ", right.ToString()));
}

// Where both engines accept a value, they agree on the result.
bool CastsAlike(const LogicalType& source, const LogicalType& target) {
  const bool is_boolean = source.id() == LogicalTypeId::BOOLEAN;
  if (IsNull(source) || (IsText(source) && !target.IsNested() && target.id() != LogicalTypeId::BLOB)) return true;
  if (IsText(target)) return IsExact(source) || IsSparkTime(source) || is_boolean;
  if (IsDecimal(target)) return IsExact(source);
  if (IsNumber(target)) return IsNumber(source) || is_boolean;
  return IsSparkTime(source) && IsSparkTime(target);
}

Term DecimalArithmetic(const std::string& op, const Term& left, const Term& right) {
  const Digits first = DigitsOf(left.type);
  const Digits second = DigitsOf(right.type);
  const LogicalType type =
      op == "*" ? DecimalOf({first.whole + second.whole + 1, first.scale + second.scale})
                : DecimalOf({std::max(first.whole, second.whole) + 1, std::max(first.scale, second.scale)});
  // DuckDB would stay within 18 digits, and overflow.
  const std::string wide = CastSql(left.sql, LogicalType::DECIMAL(kMaxDigits, first.scale));
  return {CastSql(Concat(wide, " ", op, " ", right.sql), type), type};
}

Term Division(const std::string& op, const Term& left, const Term& right) {
  const bool is_floating = left.type.IsFloating() || right.type.IsFloating();
  if (!is_floating && (IsDecimal(left.type) || IsDecimal(right.type))) {
    RefuseSparkSql("division of decimals without a cast to DOUBLE");
  }
  if (op == "div" && is_floating) RefuseSparkSql("DIV of fractions");
  const LogicalType type = op == "/"     ? LogicalType::DOUBLE
                           : op == "div" ? LogicalType::BIGINT
                                         : CommonType(left.type, right.type);
  const std::string divisor = CastTerm(right, type).sql;
  return {Concat("(", CastTerm(left, type).sql, op == "div" ? " // " : " " + op + " ", "CASE WHEN ", divisor,
                 " = 0 THEN error('Division by zero') ELSE ", divisor, " END)"),
          type};
}

}  // namespace

void RefuseSparkSql(const std::string& what) { throw Error(ErrorKind::kUnsupported, what); }

bool IsSparkInteger(const LogicalType& type) {
  const LogicalTypeId id = type.id();
  return id == LogicalTypeId::TINYINT || id == LogicalTypeId::SMALLINT || id == LogicalTypeId::INTEGER ||
         id == LogicalTypeId::BIGINT;
}

bool IsSparkTime(const LogicalType& type) {
  return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP ||
         type.id() == LogicalTypeId::TIMESTAMP_TZ;
}

Term StringTerm(const std::string& text) {
  if (!Value::StringIsValid(text) || text.find('\0') != std::string::npos) RefuseSparkSql("a string that is not text");
  return {Value(text).ToSQLString(), LogicalType::VARCHAR, text};
}

Term NumberTerm(std::string text) {
  text = duckdb::StringUtil::Upper(text);
  const size_t end = text.find_last_of("0123456789.") + 1;
  const std::string suffix = text.substr(end);
  const std::string number = text.substr(0, end);
  const size_t point = number.find('.');
  const bool has_exponent = number.find('E') != std::string::npos;
  const bool is_whole = point == std::string::npos && !has_exponent;
  const auto fits = [&](const LogicalType& type) { return Value(number).DefaultTryCastAs(type).has_value(); };

  LogicalType type;
  if (suffix == "F" || suffix == "D" || (suffix.empty() && has_exponent)) {
    type = suffix == "F" ? LogicalType::FLOAT : LogicalType::DOUBLE;
  } else if (is_whole && (suffix == "Y" || suffix == "S" || suffix == "L")) {
    type = suffix == "Y" ? LogicalType::TINYINT : suffix == "S" ? LogicalType::SMALLINT : LogicalType::BIGINT;
  } else if (is_whole && suffix.empty() && fits(LogicalType::BIGINT)) {
    type = fits(LogicalType::INTEGER) ? LogicalType::INTEGER : LogicalType::BIGINT;
  } else if (!has_exponent && (suffix.empty() || suffix == "BD") && number.size() <= kMaxDigits + 3) {
    const size_t whole_end = std::min(point, number.size());
    const int whole = static_cast<int>(whole_end - std::min(number.find_first_not_of("-0"), whole_end));
    const int scale = is_whole ? 0 : static_cast<int>(number.size() - point - 1);
    type = DecimalOf({std::max(whole, scale == 0 ? 1 : 0), scale});
  }
  if (type.id() == LogicalTypeId::INVALID || !fits(type)) RefuseSparkSql("the number " + text);
  // A bare integer would take the type of the other operand.
  return {CastSql(Value(number).ToSQLString(), type), type,
          IsSparkInteger(type) ? std::optional(number) : std::nullopt};
}

Term CastTerm(const Term& term, const LogicalType& target) {
  if (term.type == target) return term;
  if (!CastsAlike(term.type, target))
    RefuseSparkSql(Concat("a cast from ", term.type.ToString(), " to ", target.ToString()));
  std::string source = term.sql;
  // Spark cuts the fraction off, and prints no zone.
  if (IsSparkInteger(target) && (IsDecimal(term.type) || term.type.IsFloating())) source = "trunc(" + source + ")";
  if (IsText(target) && term.type.id() == LogicalTypeId::TIMESTAMP_TZ) source = CastSql(source, LogicalType::TIMESTAMP);
  return {CastSql(source, target), target};
}

LogicalType UnifyTerms(std::span<Term> terms) {
  const bool has_time = std::ranges::any_of(terms, [](const Term& term) { return IsSparkTime(term.type); });
  LogicalType common = LogicalType::SQLNULL;
  for (const Term& term : terms) {
    const bool spells_time = has_time && term.literal && IsText(term.type);
    if (!spells_time) common = CommonType(common, term.type);
  }
  if (common.IsNested()) RefuseSparkSql("a comparison of " + common.ToString());
  for (Term& term : terms) term = CastTerm(term, common);
  return common;
}

Term ArithmeticTerm(const std::string& op, const Term& left, const Term& right) {
  if (left.type.id() == LogicalTypeId::DATE && IsSparkInteger(right.type) && (op == "+" || op == "-")) {
    return {Concat("(", left.sql, " ", op, " ", CastTerm(right, LogicalType::INTEGER).sql, ")"), left.type};
  }
  if (!IsNumber(left.type) || !IsNumber(right.type))
    RefuseSparkSql(Concat(left.type.ToString(), " ", op, " ", right.type.ToString()));
  if (op == "/" || op == "%" || op == "div") return Division(op, left, right);
  if (IsExact(left.type) && IsExact(right.type) && (IsDecimal(left.type) || IsDecimal(right.type))) {
    return DecimalArithmetic(op, left, right);
  }
  const LogicalType type = CommonType(left.type, right.type);
  return {Concat("(", CastTerm(left, type).sql, " ", op, " ", CastTerm(right, type).sql, ")"), type};
}

Term RequireType(Term term, const LogicalType& type) {
  if (term.type != type && !IsNull(term.type))
    RefuseSparkSql(Concat("a ", term.type.ToString(), " in place of a ", type.ToString()));
  return term;
}

std::string JoinTerms(std::span<const Term> terms, const std::string& separator) {
  return Join(terms, separator, &Term::sql);
}

}  // namespace lakebed::sql
