#include "lakebed/sql/spark/writer.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/expression/list.hpp"
#include "duckdb/parser/parser.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/spark/terms.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::ParsedExpression;
using duckdb::StringUtil;

std::string SparkString(const std::string& text) {
  return "'" + StringUtil::Replace(StringUtil::Replace(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string SparkName(const std::string& name) {
  const bool is_plain =
      std::ranges::all_of(name, [](char each) { return StringUtil::CharacterIsAlphaNumeric(each) || each == '_'; }) &&
      !StringUtil::CharacterIsDigit(name[0]) &&
      duckdb::Parser::IsKeyword(StringUtil::Lower(name)) == duckdb::KeywordCategory::KEYWORD_NONE;
  return is_plain ? name : "`" + StringUtil::Replace(name, "`", "``") + "`";
}

std::string SparkTypeName(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::VARCHAR:
      return "STRING";
    case LogicalTypeId::BLOB:
      return "BINARY";
    case LogicalTypeId::INTEGER:
      return "INT";
    case LogicalTypeId::TIMESTAMP:
      return "TIMESTAMP_NTZ";
    case LogicalTypeId::TIMESTAMP_TZ:
      return "TIMESTAMP";
    default:
      return type.ToString();
  }
}

LogicalType TargetOf(const duckdb::CastExpression& cast) {
  const duckdb::Identifier& name = cast.TargetType().GetTypeName();
  if (name == "timestamp_ntz") return LogicalType::TIMESTAMP;
  if (name == "timestamp_ltz") return LogicalType::TIMESTAMP_TZ;
  if (name == "byte") return LogicalType::TINYINT;
  return duckdb::UnboundType::TryDefaultBind(LogicalType::UNBOUND(cast.TargetType().Copy()));
}

std::optional<std::string> StringIn(const ParsedExpression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::CONSTANT) return std::nullopt;
  const duckdb::Literal& literal = expression.Cast<duckdb::ConstantExpression>().GetLiteral();
  return literal.kind == duckdb::LiteralKind::STRING ? std::optional(literal.text) : std::nullopt;
}

// Spark's name of each function that takes the same arguments and gives the same value.
std::optional<std::string> SameFunction(const std::string& name) {
  static const std::map<std::string, std::string> kRenamed = {
      {"strlen", "octet_length"},    {"strpos", "instr"},          {"position", "instr"},
      {"starts_with", "startswith"}, {"prefix", "startswith"},     {"ends_with", "endswith"},
      {"suffix", "endswith"},        {"week", "weekofyear"},       {"doy", "dayofyear"},
      {"today", "current_date"},     {"now", "current_timestamp"}, {"get_current_timestamp", "current_timestamp"}};
  static constexpr std::string_view kSame =
      " abs ceil ceiling char_length character_length concat_ws contains current_date date day dayofmonth dayofyear "
      "floor "
      "greatest hour if instr isnan last_day lcase least left lower ltrim md5 minute month nullif octet_length quarter "
      "replace right round rtrim second substr substring trim ucase upper weekofyear year ";
  if (kRenamed.contains(name)) return kRenamed.at(name);
  return kSame.find(" " + name + " ") == std::string_view::npos ? std::nullopt : std::optional(name);
}

std::string SparkTimePattern(std::string pattern) {
  if (pattern.find_first_not_of("%YmdHMS-/:._ ") != std::string::npos) RefuseSparkSql("the format " + pattern);
  static const std::map<char, std::string> kFields = {{'Y', "yyyy"}, {'m', "MM"}, {'d', "dd"},
                                                      {'H', "HH"},   {'M', "mm"}, {'S', "ss"}};
  std::string result;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const bool is_field = pattern[i] == '%' && kFields.contains(pattern[i + 1]);
    if (!is_field && StringUtil::CharacterIsAlpha(pattern[i])) RefuseSparkSql("the format " + pattern);
    result += is_field ? kFields.at(pattern[++i]) : std::string(1, pattern[i]);
  }
  return SparkString(result);
}

class SparkWriter {
 public:
  explicit SparkWriter(const Schema& schema) : schema_(schema) {}

  std::string Write(const ParsedExpression& expression) const { return Spell(expression).text; }

 private:
  using Operands = std::vector<const ParsedExpression*>;

  struct Spelling {
    std::string text;
    // As an operand it needs parentheses.
    bool is_operation = false;
  };

  template <typename Container>
  static Operands OperandsOf(const Container& children) {
    Operands operands;
    for (const auto& child : children) operands.push_back(child.get());
    return operands;
  }

  LogicalType TypeOf(const std::string& text) const { return ParseSparkSql(text, schema_).type; }

  std::string Operand(const ParsedExpression& expression) const {
    const Spelling spelling = Spell(expression);
    return spelling.is_operation ? "(" + spelling.text + ")" : spelling.text;
  }

  std::string List(std::span<const ParsedExpression* const> items) const {
    return Join(items, ", ", [&](const ParsedExpression* item) { return Write(*item); });
  }

  Spelling Spell(const ParsedExpression& expression) const {
    switch (expression.GetExpressionClass()) {
      case ExpressionClass::CONSTANT: {
        const Value value = expression.Cast<duckdb::ConstantExpression>().GetLiteral().ToValue();
        const std::string text = SparkLiteral(value);
        return {text, text[0] == '-'};
      }
      case ExpressionClass::COLUMN_REF:
        return {Column(expression.Cast<duckdb::ColumnRefExpression>().ColumnNames())};
      case ExpressionClass::CAST:
        return Cast(expression.Cast<duckdb::CastExpression>());
      case ExpressionClass::COMPARISON:
        return {Comparison(expression.Cast<duckdb::ComparisonExpression>()), true};
      case ExpressionClass::BETWEEN: {
        const auto& between = expression.Cast<duckdb::BetweenExpression>();
        return {Concat(Operand(between.Input()), " BETWEEN ", Operand(between.LowerBound()), " AND ",
                       Operand(between.UpperBound())),
                true};
      }
      case ExpressionClass::CONJUNCTION: {
        const char* word = expression.GetExpressionType() == ExpressionType::CONJUNCTION_AND ? " AND " : " OR ";
        std::string text;
        for (const auto& child : expression.Cast<duckdb::ConjunctionExpression>().GetChildren()) {
          text += (text.empty() ? "" : word) + Operand(*child);
        }
        return {text, true};
      }
      case ExpressionClass::OPERATOR:
        return Operator(expression.Cast<duckdb::OperatorExpression>());
      case ExpressionClass::CASE:
        return {Case(expression.Cast<duckdb::CaseExpression>())};
      case ExpressionClass::FUNCTION:
        return Function(expression.Cast<duckdb::FunctionExpression>());
      default:
        RefuseSparkSql(expression.ToString());
    }
  }

  std::string Column(const duckdb::vector<duckdb::Identifier>& path) const {
    const auto is_column = [&](size_t part) { return schema_.Find(path[part].GetIdentifierName()) != nullptr; };
    if (path.size() == 1 && !is_column(0) && (path[0] == "current_date" || path[0] == "current_timestamp")) {
      return StringUtil::Lower(path[0].GetIdentifierName()) + "()";
    }
    return Join(path, ".", [](const duckdb::Identifier& part) { return SparkName(part.GetIdentifierName()); });
  }

  Spelling Cast(const duckdb::CastExpression& cast) const {
    if (cast.IsTryCast()) RefuseSparkSql("TRY_CAST");
    const LogicalType target = TargetOf(cast);
    Spelling source = Spell(cast.Child());
    const LogicalType type = TypeOf(source.text);
    if (type == target) return source;
    // DuckDB rounds where Spark cuts the fraction off.
    if (IsSparkInteger(target) && type.IsNumeric() && !IsSparkInteger(type)) {
      source.text = (type.IsFloating() ? "rint(" : "round(") + source.text + ")";
    }
    return {Concat("CAST(", source.text, " AS ", SparkTypeName(target), ")")};
  }

  std::string Comparison(const duckdb::ComparisonExpression& comparison) const {
    return Concat(Operand(comparison.Left()), " ", duckdb::ExpressionTypeToOperator(comparison.GetExpressionType()),
                  " ", Operand(comparison.Right()));
  }

  Spelling Operator(const duckdb::OperatorExpression& expression) const {
    const Operands operands = OperandsOf(expression.GetChildren());
    switch (expression.GetExpressionType()) {
      case ExpressionType::OPERATOR_NOT:
        return {"NOT " + Operand(*operands[0]), true};
      case ExpressionType::OPERATOR_IS_NULL:
        return {Operand(*operands[0]) + " IS NULL", true};
      case ExpressionType::OPERATOR_IS_NOT_NULL:
        return {Operand(*operands[0]) + " IS NOT NULL", true};
      case ExpressionType::COMPARE_IN:
        return {Concat(Operand(*operands[0]), " IN (", List(std::span(operands).subspan(1)), ")"), true};
      case ExpressionType::COMPARE_NOT_IN:
        return {Concat(Operand(*operands[0]), " NOT IN (", List(std::span(operands).subspan(1)), ")"), true};
      case ExpressionType::OPERATOR_COALESCE:
        return {"coalesce(" + List(operands) + ")"};
      case ExpressionType::STRUCT_EXTRACT:
      case ExpressionType::ARRAY_EXTRACT:
        if (const auto member = StringIn(*operands[1]); member && !member->empty()) {
          return {Operand(*operands[0]) + "." + SparkName(*member)};
        }
        [[fallthrough]];
      default:
        RefuseSparkSql(expression.ToString());
    }
  }

  std::string Case(const duckdb::CaseExpression& expression) const {
    std::string text = "CASE";
    for (const auto& check : expression.CaseChecks())
      text += Concat(" WHEN ", Write(*check.when_expr), " THEN ", Write(*check.then_expr));
    return Concat(text, " ELSE ", Write(expression.Else()), " END");
  }

  Spelling Function(const duckdb::FunctionExpression& function) const {
    std::string name = StringUtil::Lower(function.FunctionName().GetIdentifierName());
    Operands operands;
    for (const duckdb::FunctionArgument& argument : function.GetArguments()) {
      if (argument.HasName()) RefuseSparkSql(function.ToString());
      operands.push_back(&argument.GetExpression());
    }
    if ((name == "date_part" || name == "datepart") && operands.size() == 2 && StringIn(*operands[0])) {
      name = StringUtil::Lower(*StringIn(*operands[0]));
      operands.erase(operands.begin());
    }
    if (const auto same = SameFunction(name)) return {Concat(*same, "(", List(operands), ")")};
    // DuckDB's concat skips NULLs.
    if (name == "concat") return {"concat_ws('', " + List(operands) + ")"};
    if (const auto match = Match(name, operands)) return {*match, true};
    if (operands.size() == 1) {
      if (const auto spelling = FunctionOfOne(name, Operand(*operands[0]))) return *spelling;
    } else if (operands.size() == 2) {
      if (const auto spelling = FunctionOfTwo(name, *operands[0], *operands[1])) return *spelling;
    }
    RefuseSparkSql("the function " + name);
  }

  std::optional<std::string> Match(const std::string& name, const Operands& operands) const {
    static const std::map<std::string, std::string> kMatches = {{"~~", "LIKE"},
                                                                {"!~~", "NOT LIKE"},
                                                                {"~~*", "ILIKE"},
                                                                {"!~~*", "NOT ILIKE"},
                                                                {"like_escape", "LIKE"},
                                                                {"not_like_escape", "NOT LIKE"},
                                                                {"ilike_escape", "ILIKE"},
                                                                {"not_ilike_escape", "NOT ILIKE"},
                                                                {"regexp_matches", "RLIKE"}};
    const bool has_escape = name.ends_with("_escape");
    if (!kMatches.contains(name) || operands.size() != (has_escape ? 3U : 2U)) return std::nullopt;
    std::optional<std::string> pattern = StringIn(*operands[1]);
    if (!pattern) RefuseSparkSql("a pattern that is not written out");
    // In Spark's LIKE a backslash escapes unless another character is named.
    if (!has_escape && name != "regexp_matches") pattern = StringUtil::Replace(*pattern, "\\", "\\\\");
    return Concat(Operand(*operands[0]), " ", kMatches.at(name), " ", SparkString(*pattern),
                  has_escape ? " ESCAPE " + Write(*operands[2]) : "");
  }

  std::optional<Spelling> FunctionOfOne(const std::string& name, const std::string& operand) const {
    if (name == "-" || name == "+") return Spelling{name + operand, true};
    // DuckDB counts Sunday as 0.
    if (name == "dayofweek" || name == "dow") return Spelling{"dayofweek(" + operand + ") - 1", true};
    if (name == "len" || name == "length" || name == "array_length" || name == "cardinality") {
      return Spelling{(TypeOf(operand).IsNested() ? "size(" : "length(") + operand + ")"};
    }
    return std::nullopt;
  }

  std::optional<Spelling> FunctionOfTwo(const std::string& name, const ParsedExpression& first,
                                        const ParsedExpression& second) const {
    std::string left = Operand(first);
    const std::string right = Operand(second);
    if (name == "date_trunc" || name == "datetrunc") {
      const std::string cut = Concat("date_trunc(", left, ", ", right, ")");
      return Spelling{TypeOf(right).id() == LogicalTypeId::TIMESTAMP_TZ ? cut : "CAST(" + cut + " AS TIMESTAMP_NTZ)"};
    }
    if (name == "strftime" && StringIn(second))
      return Spelling{Concat("date_format(", left, ", ", SparkTimePattern(*StringIn(second)), ")")};
    if (name == "-" && TypeOf(left).id() == LogicalTypeId::DATE && TypeOf(right).id() == LogicalTypeId::DATE) {
      return Spelling{Concat("datediff(", left, ", ", right, ")")};
    }
    // DuckDB divides decimals as doubles.
    if (name == "/" && (TypeOf(left).id() == LogicalTypeId::DECIMAL || TypeOf(right).id() == LogicalTypeId::DECIMAL)) {
      left = "CAST(" + left + " AS DOUBLE)";
    }
    if (name == "//") return Spelling{Concat(left, " DIV ", right), true};
    const bool is_same = name == "+" || name == "-" || name == "*" || name == "/" || name == "%" || name == "||";
    return is_same ? std::optional(Spelling{Concat(left, " ", name, " ", right), true}) : std::nullopt;
  }

  const Schema& schema_;
};

}  // namespace

std::string WriteSparkSql(const ParsedExpression& expression, const Schema& schema) {
  return SparkWriter(schema).Write(expression);
}

std::string SparkLiteral(const Value& value) {
  if (value.IsNull()) return "NULL";
  const LogicalType& type = value.type();
  if (type.IsNested()) RefuseSparkSql("a constant of type " + type.ToString());
  std::string text = value.ToString();
  if (type.IsFloating()) {
    const double number = value.GetValue<double>();
    if (std::isfinite(number)) return text + (type.id() == LogicalTypeId::FLOAT ? "F" : "D");
    return Concat("CAST('",
                  std::isnan(number) ? "NaN"
                  : number > 0       ? "Infinity"
                                     : "-Infinity",
                  "' AS ", SparkTypeName(type), ")");
  }
  if (type.IsNumeric() || type.id() == LogicalTypeId::BOOLEAN) return text;
  if (IsSparkTime(type)) return SparkTypeName(type) + " " + SparkString(text);
  if (type.id() != LogicalTypeId::BLOB) return SparkString(text);
  std::string digits;
  for (const unsigned char byte : duckdb::StringValue::Get(value))
    digits += {"0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
  return "X'" + digits + "'";
}

}  // namespace lakebed::sql
