// The functions of Spark SQL that Lakebed can compute.

#include <algorithm>
#include <map>
#include <string_view>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/spark/terms.hpp"

namespace lakebed::sql {
namespace {

using Terms = std::vector<Term>;
using Id = LogicalTypeId;

// A function that DuckDB has under another spelling.
struct PlainFunction {
  // Separated by spaces.
  std::string_view names;
  // One letter for each: s for a string, d a date, t a timestamp with or without a zone, i an integer, f a double,
  // b bytes, l a list or map, a anything, and p and n an integer that is written out and positive or not negative.
  std::string_view parameters;
  // `$1` stands for the first argument.
  std::string_view sql;
  Id result;
};

constexpr PlainFunction kPlainFunctions[] = {
    {"length char_length character_length len", "s", "length($1)", Id::INTEGER},
    {"length octet_length", "b", "octet_length($1)", Id::INTEGER},
    {"octet_length", "s", "strlen($1)", Id::INTEGER},
    {"lower lcase", "s", "lower($1)", Id::VARCHAR},
    {"upper ucase", "s", "upper($1)", Id::VARCHAR},
    {"trim", "s", "trim($1, ' ')", Id::VARCHAR},
    {"ltrim", "s", "ltrim($1, ' ')", Id::VARCHAR},
    {"rtrim", "s", "rtrim($1, ' ')", Id::VARCHAR},
    {"substring substr", "sp", "substring($1, $2)", Id::VARCHAR},
    {"substring substr", "spn", "substring($1, $2, $3)", Id::VARCHAR},
    {"left", "sn", "left($1, $2)", Id::VARCHAR},
    {"right", "sn", "right($1, $2)", Id::VARCHAR},
    {"replace", "sss", "replace($1, $2, $3)", Id::VARCHAR},
    {"instr", "ss", "instr($1, $2)", Id::INTEGER},
    {"contains", "ss", "contains($1, $2)", Id::BOOLEAN},
    {"startswith", "ss", "starts_with($1, $2)", Id::BOOLEAN},
    {"endswith", "ss", "ends_with($1, $2)", Id::BOOLEAN},
    {"md5", "s", "md5($1)", Id::VARCHAR},
    {"year", "d", "year($1)", Id::INTEGER},
    {"quarter", "d", "quarter($1)", Id::INTEGER},
    {"month", "d", "month($1)", Id::INTEGER},
    {"day dayofmonth", "d", "day($1)", Id::INTEGER},
    {"dayofyear", "d", "dayofyear($1)", Id::INTEGER},
    {"dayofweek", "d", "dayofweek($1) + 1", Id::INTEGER},
    {"weekofyear", "d", "weekofyear($1)", Id::INTEGER},
    {"hour", "t", "hour($1)", Id::INTEGER},
    {"minute", "t", "minute($1)", Id::INTEGER},
    {"second", "t", "second($1)", Id::INTEGER},
    {"date to_date", "d", "$1", Id::DATE},
    {"last_day", "d", "last_day($1)", Id::DATE},
    {"date_add", "di", "$1 + $2", Id::DATE},
    {"date_sub", "di", "$1 - $2", Id::DATE},
    {"datediff", "dd", "$1 - $2", Id::INTEGER},
    {"current_date", "", "current_date()", Id::DATE},
    {"current_timestamp now", "", "now()", Id::TIMESTAMP_TZ},
    {"rint", "f", "CAST($1 AS HUGEINT)", Id::DOUBLE},
    {"isnan", "f", "coalesce(isnan($1), false)", Id::BOOLEAN},
    {"isnull", "a", "$1 IS NULL", Id::BOOLEAN},
    {"isnotnull", "a", "$1 IS NOT NULL", Id::BOOLEAN},
    {"size cardinality array_size", "l", "len($1)", Id::INTEGER},
};

std::optional<Term> AsParameter(char parameter, const Term& term) {
  const Id id = term.type.id();
  const auto when = [&](bool fits) { return fits ? std::optional(term) : std::nullopt; };
  const auto cast_when = [&](bool fits, Id type) { return fits ? std::optional(CastTerm(term, type)) : std::nullopt; };
  switch (parameter) {
    case 's':
      return when(id == Id::VARCHAR);
    case 'b':
      return when(id == Id::BLOB);
    case 'd':
      return cast_when(IsSparkTime(term.type) || id == Id::VARCHAR, Id::DATE);
    case 't':
      return cast_when(IsSparkTime(term.type), Id::TIMESTAMP);
    case 'i':
      return cast_when(IsSparkInteger(term.type), Id::INTEGER);
    case 'f':
      return cast_when(term.type.IsNumeric(), Id::DOUBLE);
    case 'l':
      return id == Id::MAP ? Term{"map_keys(" + term.sql + ")", term.type} : when(id == Id::LIST);
    case 'p':
    case 'n':
      return when(IsSparkInteger(term.type) && term.literal && std::stoll(*term.literal) >= (parameter == 'p' ? 1 : 0));
    default:
      return term;
  }
}

std::optional<Term> TryPlainFunction(const PlainFunction& function, const std::string& name, const Terms& arguments) {
  if (function.parameters.size() != arguments.size()) return std::nullopt;
  if (Concat(" ", function.names, " ").find(" " + name + " ") == std::string::npos) return std::nullopt;
  std::string sql;
  for (size_t i = 0; i < function.sql.size(); ++i) {
    if (function.sql[i] != '$') {
      sql += function.sql[i];
      continue;
    }
    const size_t position = function.sql[++i] - '1';
    const std::optional<Term> argument = AsParameter(function.parameters[position], arguments[position]);
    if (!argument) return std::nullopt;
    sql += argument->sql;
  }
  const LogicalType type = function.result;
  return Term{Concat("CAST(", sql, " AS ", type.ToString(), ")"), type};
}

std::optional<std::string> WrittenString(const Term& term) {
  return term.type.id() == Id::VARCHAR ? term.literal : std::nullopt;
}

std::optional<Term> Choice(const std::string& name, Terms& arguments) {
  const bool is_coalesce = name == "coalesce" || name == "nvl" || name == "ifnull";
  if (!arguments.empty() && (is_coalesce || name == "greatest" || name == "least")) {
    const LogicalType type = UnifyTerms(arguments);
    return Term{Concat(is_coalesce ? "coalesce" : name, "(", JoinTerms(arguments, ", "), ")"), type};
  }
  if (name == "nullif" && arguments.size() == 2) {
    const LogicalType type = UnifyTerms(arguments);
    const std::string& first = arguments[0].sql;
    return Term{Concat("CASE WHEN ", first, " = ", arguments[1].sql, " THEN NULL ELSE ", first, " END"), type};
  }
  if (name == "if" && arguments.size() == 3) {
    const LogicalType type = UnifyTerms(std::span(arguments).subspan(1));
    return Term{Concat("CASE WHEN ", RequireType(arguments[0], Id::BOOLEAN).sql, " THEN ", arguments[1].sql, " ELSE ",
                       arguments[2].sql, " END"),
                type};
  }
  return std::nullopt;
}

std::optional<Term> Concatenation(const std::string& name, Terms& arguments) {
  if (name != "concat" && name != "concat_ws") return std::nullopt;
  if (arguments.size() < (name == "concat" ? 1U : 2U)) return std::nullopt;
  for (Term& argument : arguments) argument = CastTerm(argument, Id::VARCHAR);
  // DuckDB's concat skips NULLs.
  if (name == "concat") return Term{"(" + JoinTerms(arguments, " || ") + ")", Id::VARCHAR};
  return Term{"concat_ws(" + JoinTerms(arguments, ", ") + ")", Id::VARCHAR};
}

std::optional<Term> Rounding(const std::string& name, Terms& arguments) {
  if (arguments.empty() || arguments.size() > 2 || !arguments[0].type.IsNumeric()) return std::nullopt;
  const Term& number = arguments[0];
  const auto call = [&](const std::string& function, const std::string& rest, const LogicalType& type) {
    return Term{Concat("CAST(", function, "(", number.sql, rest, ") AS ", type.ToString(), ")"), type};
  };
  if (name == "abs" && arguments.size() == 1) return call(name, "", number.type);
  const bool is_cut = (name == "floor" || name == "ceil" || name == "ceiling") && arguments.size() == 1;
  if (!is_cut && name != "round") return std::nullopt;
  if (arguments.size() == 2 && !AsParameter('n', arguments[1])) return std::nullopt;
  if (IsSparkInteger(number.type)) return is_cut ? CastTerm(number, Id::BIGINT) : number;
  const int64_t places = arguments.size() == 2 ? std::stoll(*arguments[1].literal) : 0;
  if (number.type.id() != Id::DECIMAL) {
    // Spark rounds the printed digits of a double, and DuckDB its binary value.
    return places == 0 ? std::optional(call(name, "", is_cut ? Id::BIGINT : number.type)) : std::nullopt;
  }
  const int scale = duckdb::DecimalType::GetScale(number.type);
  const int kept = static_cast<int>(std::min<int64_t>(places, scale));
  const int width = std::min(duckdb::DecimalType::GetWidth(number.type) - scale + 1 + kept, 38);
  return call(name, is_cut ? "" : Concat(", ", kept), LogicalType::DECIMAL(width, kept));
}

std::optional<std::string> TimeUnit(const Term& term, bool has_time_of_day) {
  static const std::map<std::string, std::string> kOtherSpellings = {
      {"yyyy", "year"}, {"yy", "year"}, {"mon", "month"}, {"mm", "month"}, {"dd", "day"}};
  std::string unit = duckdb::StringUtil::Lower(WrittenString(term).value_or(""));
  if (kOtherSpellings.contains(unit)) unit = kOtherSpellings.at(unit);
  const bool is_known = unit == "year" || unit == "quarter" || unit == "month" || unit == "week" ||
                        (has_time_of_day && (unit == "day" || unit == "hour" || unit == "minute" || unit == "second"));
  return is_known ? std::optional(unit) : std::nullopt;
}

std::optional<std::string> StrftimePattern(std::string_view pattern) {
  static constexpr std::pair<std::string_view, std::string_view> kFields[] = {
      {"yyyy", "%Y"}, {"MM", "%m"}, {"dd", "%d"}, {"HH", "%H"}, {"mm", "%M"}, {"ss", "%S"}};
  std::string result;
  while (!pattern.empty()) {
    const std::string_view run = pattern.substr(0, pattern.find_first_not_of(pattern[0]));
    pattern.remove_prefix(run.size());
    const auto* field = std::ranges::find(kFields, run, [](const auto& each) { return each.first; });
    if (field == std::end(kFields) && std::string_view("-/:._ ").find(run[0]) == std::string_view::npos)
      return std::nullopt;
    result += field == std::end(kFields) ? run : field->second;
  }
  return result;
}

std::optional<Term> TimeFunction(const std::string& name, Terms& arguments) {
  if (arguments.size() != 2) return std::nullopt;
  if (name == "date_trunc" && IsSparkTime(arguments[1].type)) {
    if (const auto unit = TimeUnit(arguments[0], true)) {
      return Term{Concat("date_trunc('", *unit, "', ", CastTerm(arguments[1], Id::TIMESTAMP_TZ).sql, ")"),
                  Id::TIMESTAMP_TZ};
    }
  } else if (name == "trunc" && IsSparkTime(arguments[0].type)) {
    if (const auto unit = TimeUnit(arguments[1], false)) {
      return Term{Concat("CAST(date_trunc('", *unit, "', ", CastTerm(arguments[0], Id::DATE).sql, ") AS DATE)"),
                  Id::DATE};
    }
  } else if (name == "date_format" && IsSparkTime(arguments[0].type) && WrittenString(arguments[1])) {
    if (const auto pattern = StrftimePattern(*arguments[1].literal)) {
      return Term{Concat("strftime(", CastTerm(arguments[0], Id::TIMESTAMP).sql, ", '", *pattern, "')"), Id::VARCHAR};
    }
  }
  return std::nullopt;
}

}  // namespace

Term FunctionTerm(const std::string& name, std::vector<Term> arguments) {
  for (const PlainFunction& function : kPlainFunctions) {
    if (auto term = TryPlainFunction(function, name, arguments)) return *term;
  }
  for (const auto translate : {Choice, Concatenation, Rounding, TimeFunction}) {
    if (auto term = translate(name, arguments)) return *term;
  }
  std::string types;
  for (const Term& argument : arguments) {
    types += (types.empty() ? "" : ", ") + argument.literal.value_or(argument.type.ToString());
  }
  RefuseSparkSql(Concat("the function ", name, "(", types, ")"));
}

}  // namespace lakebed::sql
