#include "lakebed/cli/table_argument.hpp"

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::cli {
namespace {

// Splits at the dots that are not inside double quotes or backquotes.
std::vector<std::string> NameParts(const std::string& name) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    const char letter = name[i];
    if (quote == 0 && letter == '.') {
      parts.emplace_back();
    } else if (quote == 0 && (letter == '"' || letter == '`')) {
      quote = letter;
    } else if (letter == quote && name[i + 1] != quote) {
      quote = 0;
    } else {
      parts.back() += letter;
      if (letter == quote) ++i;
    }
  }
  return parts;
}

std::string JoinQuoted(const std::vector<std::string>& names, const char* separator) {
  std::string joined;
  for (const auto& name : names) joined += (joined.empty() ? "" : separator) + duckdb::SQLQuotedIdentifier(name);
  return joined;
}

}  // namespace

std::string TableNameSql(const std::string& argument) {
  const bool is_path = argument.find('/') < argument.find_first_of("\"`");
  return JoinQuoted(is_path ? std::vector{CanonicalPath(argument)} : NameParts(argument), ".");
}

std::string ColumnListSql(const std::vector<std::string>& columns) { return JoinQuoted(columns, ", "); }

}  // namespace lakebed::cli
