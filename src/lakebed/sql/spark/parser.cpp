// Reads an expression of Spark SQL, from the loosest operator to the tightest.

#include <algorithm>
#include <map>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/spark/terms.hpp"
#include "lakebed/sql/spark/tokens.hpp"

namespace lakebed::sql {
namespace {

constexpr size_t kMaxExpressionBytes = 64 << 10;
// Operators, calls and parentheses within each other. AND, OR and IN may have any number of operands.
constexpr int kMaxExpressionDepth = 64;
// Some translations repeat an operand, so nesting them doubles the text each time. None leaves that to DuckDB's
// macros or optimizer, where this limit could not see it.
constexpr size_t kMaxTranslationBytes = 1 << 20;

void LimitTranslation(size_t bytes) {
  if (bytes > kMaxTranslationBytes) RefuseSparkSql("so long an expression");
}

Term BooleanTerm(const std::string& sql) { return {"(" + sql + ")", LogicalType::BOOLEAN}; }

Term Negated(const Term& term, bool is_negated = true) {
  return is_negated ? BooleanTerm("NOT " + RequireType(term, LogicalType::BOOLEAN).sql) : term;
}

Term Compared(const Term& left, const std::string& op, const Term& right) {
  std::vector<Term> sides = {left, right};
  UnifyTerms(sides);
  return BooleanTerm(JoinTerms(sides, " " + op + " "));
}

// Java and RE2 agree on patterns that stay within these means. `$` also matches before a last line break in Java.
std::string SharedPattern(const std::string& pattern) {
  std::string result;
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char each = pattern[i];
    const char next = i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    const bool is_odd_escape = each == '\\' && duckdb::StringUtil::CharacterIsAlphaNumeric(next) &&
                               std::string_view("dDwWsS").find(next) == std::string_view::npos;
    const bool is_odd_class = in_class && (each == '[' || (each == '&' && next == '&'));
    const bool is_odd_group = !in_class && each == '(' && next == '?' && pattern.substr(i, 3) != "(?:";
    const bool is_early_end = !in_class && each == '$' && next != '\0' && next != '|';
    if (is_odd_escape || is_odd_class || is_odd_group || is_early_end) RefuseSparkSql("the pattern " + pattern);
    if (each == '\\') {
      result += pattern.substr(i++, 2);
    } else if (in_class || (each != '$' && each != '.')) {
      result += each;
      in_class = in_class ? each != ']' : each == '[';
    } else {
      result += each == '$' ? R"((?:\r\n|[\n\r\x{85}\x{2028}\x{2029}])?$)" : R"([^\n\r\x{85}\x{2028}\x{2029}])";
    }
  }
  return result;
}

class SparkParser {
 public:
  SparkParser(const std::string& text, const Schema& schema) : tokens_(TokenizeSpark(text)), schema_(schema) {}

  Term Whole() {
    Term term = Disjunction();
    if (Peek().kind != SparkToken::Kind::kEnd) RefuseNext();
    return term;
  }

 private:
  // Counts levels of nesting until it goes out of scope.
  class Nesting {
   public:
    explicit Nesting(int& depth) : depth_(depth), before_(depth) {}
    ~Nesting() { depth_ = before_; }
    void Deepen() {
      if (++depth_ > kMaxExpressionDepth) RefuseSparkSql(Concat("nesting more than ", kMaxExpressionDepth, " deep"));
    }

   private:
    int& depth_;
    int before_;
  };

  const SparkToken& Peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  std::string TakeText() { return tokens_[next_++].text; }
  bool Accept(std::string_view text) {
    const bool found = Peek().Is(text);
    next_ += found ? 1 : 0;
    return found;
  }
  void Expect(std::string_view text) {
    if (!Accept(text)) RefuseNext();
  }
  std::string TakeIf(SparkToken::Kind kind) {
    if (Peek().kind != kind) RefuseNext();
    return TakeText();
  }
  [[noreturn]] void RefuseNext() const {
    RefuseSparkSql(Peek().kind == SparkToken::Kind::kEnd ? "an expression that is cut short"
                                                         : "`" + Peek().text + "` in that place");
  }

  Term Junction(const std::string& word, Term (SparkParser::*operand)()) {
    std::vector<Term> operands = {(this->*operand)()};
    for (size_t bytes = 0; Accept(word); LimitTranslation(bytes += operands.back().sql.size())) {
      operands.push_back((this->*operand)());
    }
    if (operands.size() == 1) return operands[0];
    for (const Term& each : operands) RequireType(each, LogicalType::BOOLEAN);
    return BooleanTerm(JoinTerms(operands, " " + word + " "));
  }
  Term Disjunction() { return Junction("OR", &SparkParser::Conjunction); }
  Term Conjunction() { return Junction("AND", &SparkParser::Negation); }

  Term Negation() {
    Nesting nesting(depth_);
    nesting.Deepen();
    Term term = Accept("NOT") || Accept("!") ? Negated(Negation()) : Predicate();
    LimitTranslation(term.sql.size());
    return term;
  }

  Term Predicate() {
    Term left = Comparison();
    if (Accept("IS")) {
      const bool is_negated = Accept("NOT");
      return Negated(IsTest(left), is_negated);
    }
    const bool is_negated = Accept("NOT");
    if (Accept("BETWEEN")) {
      std::vector<Term> terms = {left, Comparison()};
      Expect("AND");
      terms.push_back(Comparison());
      UnifyTerms(terms);
      return Negated(
          BooleanTerm(Concat(terms[0].sql, " >= ", terms[1].sql, " AND ", terms[0].sql, " <= ", terms[2].sql)),
          is_negated);
    }
    if (Accept("IN")) {
      std::vector<Term> terms = Arguments();
      if (terms.empty()) RefuseSparkSql("an empty IN");
      if (left.sql.find(") IN (") != std::string::npos) RefuseSparkSql("an IN that tests the result of another");
      terms.insert(terms.begin(), left);
      UnifyTerms(terms);
      return Negated(
          BooleanTerm(Concat("(", terms[0].sql, ") IN (", JoinTerms(std::span(terms).subspan(1), ", "), ")")),
          is_negated);
    }
    if (Peek().Is("LIKE") || Peek().Is("ILIKE") || Peek().Is("RLIKE") || Peek().Is("REGEXP")) {
      return Negated(Match(RequireType(left, LogicalType::VARCHAR)), is_negated);
    }
    if (is_negated) RefuseNext();
    return left;
  }

  Term IsTest(const Term& left) {
    if (Accept("NULL")) return BooleanTerm(left.sql + " IS NULL");
    if (Peek().Is("TRUE") || Peek().Is("FALSE"))
      return BooleanTerm(RequireType(left, LogicalType::BOOLEAN).sql + " IS " + TakeText());
    Expect("DISTINCT");
    Expect("FROM");
    return Compared(left, "IS DISTINCT FROM", Comparison());
  }

  Term Match(const Term& text) {
    const std::string op = duckdb::StringUtil::Upper(TakeText());
    const std::string pattern = TakeIf(SparkToken::Kind::kString);
    if (op == "RLIKE" || op == "REGEXP") {
      return BooleanTerm(Concat("regexp_matches(", text.sql, ", ", StringTerm(SharedPattern(pattern)).sql, ")"));
    }
    const std::string escape = Accept("ESCAPE") ? TakeIf(SparkToken::Kind::kString) : "\\";
    return BooleanTerm(Concat(text.sql, " ", op, " ", StringTerm(pattern).sql, " ESCAPE ", StringTerm(escape).sql));
  }

  Term Comparison() {
    static const std::map<std::string, std::string> kComparisons = {
        {"=", "="},   {"==", "="},  {"<>", "<>"},
        {"!=", "<>"}, {"<", "<"},   {"<=", "<="},
        {">", ">"},   {">=", ">="}, {"<=>", "IS NOT DISTINCT FROM"}};
    Term left = Sum();
    if (Peek().kind != SparkToken::Kind::kSymbol || !kComparisons.contains(Peek().text)) return left;
    const std::string& op = kComparisons.at(TakeText());
    return Compared(left, op, Sum());
  }

  Term Sum() {
    Nesting nesting(depth_);
    Term left = Product();
    while (Peek().Is("+") || Peek().Is("-") || Peek().Is("||")) {
      nesting.Deepen();
      const std::string op = TakeText();
      left = op == "||" ? FunctionTerm("concat", {left, Product()}) : ArithmeticTerm(op, left, Product());
    }
    return left;
  }

  Term Product() {
    Nesting nesting(depth_);
    Term left = Signed();
    while (Peek().Is("*") || Peek().Is("/") || Peek().Is("%") || Peek().Is("div")) {
      nesting.Deepen();
      const std::string op = duckdb::StringUtil::Lower(TakeText());
      left = ArithmeticTerm(op, left, Signed());
    }
    return left;
  }

  Term Signed() {
    Nesting nesting(depth_);
    if (!Accept("-")) {
      Accept("+");
      Term term = Primary();
      for (; Accept("::"); nesting.Deepen()) term = CastTerm(term, Type());
      return term;
    }
    if (Peek().kind == SparkToken::Kind::kNumber) return NumberTerm("-" + TakeText());
    nesting.Deepen();
    const Term operand = Signed();
    if (!operand.type.IsNumeric()) RefuseSparkSql("a negative " + operand.type.ToString());
    return {"(-" + operand.sql + ")", operand.type};
  }

  Term Primary() {
    if (Peek().kind == SparkToken::Kind::kNumber) return NumberTerm(TakeText());
    if (Peek().kind == SparkToken::Kind::kString) return StringTerm(TakeText());
    if (Accept("(")) {
      Term inner = Disjunction();
      Expect(")");
      return inner;
    }
    if (Accept("NULL")) return {"NULL", LogicalType::SQLNULL};
    if (Peek().Is("TRUE") || Peek().Is("FALSE")) return {TakeText(), LogicalType::BOOLEAN};
    if (Accept("CASE")) return Case();
    if (Peek().kind == SparkToken::Kind::kWord && Peek(1).kind == SparkToken::Kind::kString) return TypedLiteral();
    if (Peek().kind == SparkToken::Kind::kWord && Peek(1).Is("(")) return Call();
    if (!Peek().IsName()) RefuseNext();
    if (!schema_.Find(Peek().text) && (Peek().Is("current_date") || Peek().Is("current_timestamp"))) {
      return FunctionTerm(duckdb::StringUtil::Lower(TakeText()), {});
    }
    return Column();
  }

  Term TypedLiteral() {
    if (Accept("X")) return {"unhex(" + StringTerm(TakeText()).sql + ")", LogicalType::BLOB};
    const LogicalType type = Type();
    return CastTerm(StringTerm(TakeText()), type);
  }

  Term Case() {
    const std::optional<Term> subject = Peek().Is("WHEN") ? std::nullopt : std::optional(Disjunction());
    std::vector<Term> conditions;
    std::vector<Term> results;
    Expect("WHEN");
    do {
      const Term when = Disjunction();
      conditions.push_back(subject ? Compared(*subject, "=", when) : RequireType(when, LogicalType::BOOLEAN));
      LimitTranslation(conditions.size() * conditions.back().sql.size());
      Expect("THEN");
      results.push_back(Disjunction());
    } while (Accept("WHEN"));
    results.push_back(Accept("ELSE") ? Disjunction() : Term{"NULL", LogicalType::SQLNULL});
    Expect("END");
    const LogicalType type = UnifyTerms(results);
    std::string sql = "CASE";
    for (size_t i = 0; i < conditions.size(); ++i) sql += Concat(" WHEN ", conditions[i].sql, " THEN ", results[i].sql);
    return {Concat(sql, " ELSE ", results.back().sql, " END"), type};
  }

  Term Call() {
    const std::string name = duckdb::StringUtil::Lower(TakeText());
    if (name != "cast") return FunctionTerm(name, Arguments());
    Expect("(");
    const Term source = Disjunction();
    Expect("AS");
    const LogicalType type = Type();
    Expect(")");
    return CastTerm(source, type);
  }

  std::vector<Term> Arguments() {
    std::vector<Term> arguments;
    Expect("(");
    if (Accept(")")) return arguments;
    size_t bytes = 0;
    do {
      arguments.push_back(Disjunction());
      LimitTranslation(bytes += arguments.back().sql.size());
    } while (Accept(","));
    Expect(")");
    return arguments;
  }

  Term Column() {
    const std::string name = TakeText();
    const Field* field = schema_.Find(name);
    if (!field) throw Error(ErrorKind::kSchema, "There is no column ", name);
    std::string sql = duckdb::SQLQuotedIdentifier::ToString(field->name);
    while (Accept(".")) {
      const auto member = std::ranges::find_if(
          field->children, [&](const Field& child) { return duckdb::StringUtil::CIEquals(child.name, Peek().text); });
      if (field->type.id() != LogicalTypeId::STRUCT || !Peek().IsName() || member == field->children.end())
        RefuseNext();
      ++next_;
      field = &*member;
      sql = Concat("struct_extract(", sql, ", ", StringTerm(field->name).sql, ")");
    }
    return {sql, field->type};
  }

  LogicalType Type() {
    using Id = LogicalTypeId;
    static const std::map<std::string, Id> kTypes = {{"boolean", Id::BOOLEAN},
                                                     {"tinyint", Id::TINYINT},
                                                     {"byte", Id::TINYINT},
                                                     {"smallint", Id::SMALLINT},
                                                     {"short", Id::SMALLINT},
                                                     {"int", Id::INTEGER},
                                                     {"integer", Id::INTEGER},
                                                     {"bigint", Id::BIGINT},
                                                     {"long", Id::BIGINT},
                                                     {"float", Id::FLOAT},
                                                     {"real", Id::FLOAT},
                                                     {"double", Id::DOUBLE},
                                                     {"string", Id::VARCHAR},
                                                     {"binary", Id::BLOB},
                                                     {"date", Id::DATE},
                                                     {"timestamp", Id::TIMESTAMP_TZ},
                                                     {"timestamp_ltz", Id::TIMESTAMP_TZ},
                                                     {"timestamp_ntz", Id::TIMESTAMP}};
    const std::string name = duckdb::StringUtil::Lower(TakeIf(SparkToken::Kind::kWord));
    if (kTypes.contains(name)) return kTypes.at(name);
    if (name != "decimal" && name != "dec" && name != "numeric") RefuseSparkSql("the type " + name);
    if (!Accept("(")) return LogicalType::DECIMAL(10, 0);
    const int64_t width = WholeNumber();
    const int64_t scale = Accept(",") ? WholeNumber() : 0;
    Expect(")");
    if (width < 1 || width > 38 || scale > width) RefuseSparkSql(Concat("the type DECIMAL(", width, ", ", scale, ")"));
    return LogicalType::DECIMAL(width, scale);
  }

  int64_t WholeNumber() {
    const Term number = NumberTerm(TakeIf(SparkToken::Kind::kNumber));
    if (!number.literal) RefuseSparkSql("a fraction in a type");
    return std::stoll(*number.literal);
  }

  std::vector<SparkToken> tokens_;
  const Schema& schema_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Term ParseSparkSql(const std::string& text, const Schema& schema) {
  if (text.size() > kMaxExpressionBytes)
    RefuseSparkSql(Concat("an expression of more than ", kMaxExpressionBytes, " bytes"));
  return SparkParser(text, schema).Whole();
}

}  // namespace lakebed::sql
