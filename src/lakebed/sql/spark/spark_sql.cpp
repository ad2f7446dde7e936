#include "lakebed/sql/spark/spark_sql.hpp"

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/expression/cast_expression.hpp"
#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/parser.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/spark/terms.hpp"
#include "lakebed/sql/spark/tokens.hpp"
#include "lakebed/sql/spark/writer.hpp"

namespace lakebed::sql {
namespace {

std::string Excerpt(const std::string& text) {
  size_t end = 200;
  if (text.size() <= end) return text;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

template <typename Work>
auto ReadingStored(const std::string& text, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(ErrorKind::kUnsupported, "Lakebed cannot compute the table's expression ", Excerpt(text),
                " as Spark does (", error.message(),
                "). Write with Spark, or drop the constraint, default or column that holds it");
  }
}

}  // namespace

duckdb::unique_ptr<duckdb::ParsedExpression> FromSparkSql(const std::string& text, const Schema& schema) {
  const std::string sql = ReadingStored(text, [&] { return ParseSparkSql(text, schema).sql; });
  return duckdb::Parser::GetBuiltinParser().ParseSingleExpression(sql);
}

std::string ToSparkSql(const duckdb::ParsedExpression& expression, const Schema& schema, const LogicalType& type) {
  try {
    std::string text = WriteSparkSql(expression, schema);
    // What is stored must be something that Lakebed can enforce.
    const Term read_back = ParseSparkSql(text, schema);
    if (type.id() != LogicalTypeId::ANY) RequireType(read_back, type);
    return text;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    throw Error(ErrorKind::kUnsupported, "Cannot store ", Excerpt(expression.ToString()),
                " in the table: every engine must compute it alike, and Lakebed cannot promise that for ",
                error.message(), ". The SQL reference lists what an expression may use");
  }
}

duckdb::unique_ptr<duckdb::ParsedExpression> DefaultOf(const Field& field) {
  duckdb::unique_ptr<duckdb::ParsedExpression> value;
  if (!field.write_default.IsNull()) {
    value = duckdb::ConstantExpression::FromValue(field.write_default);
  } else if (!field.default_expression.empty() && !duckdb::StringUtil::CIEquals(field.default_expression, "NULL")) {
    value = FromSparkSql(field.default_expression, {});
  }
  return value ? duckdb::make_uniq<duckdb::CastExpression>(field.type, std::move(value)) : nullptr;
}

bool SparkSqlMentions(const std::string& text, const std::vector<std::string>& path) {
  const std::vector<SparkToken> tokens = ReadingStored(text, [&] { return TokenizeSpark(text); });
  for (size_t start = 0; start + 1 < tokens.size(); ++start) {
    const SparkToken& next = tokens[start + 1];
    const bool is_member_or_type = start > 0 && (tokens[start - 1].Is(".") || tokens[start - 1].Is("AS"));
    if (is_member_or_type || next.Is("(") || next.kind == SparkToken::Kind::kString) continue;
    // Either name may go on below the other.
    for (size_t at = start, part = 0; tokens[at].IsName() && duckdb::StringUtil::CIEquals(tokens[at].text, path[part]);
         at += 2) {
      if (++part == path.size() || !tokens[at + 1].Is(".")) return true;
    }
  }
  return false;
}

}  // namespace lakebed::sql
