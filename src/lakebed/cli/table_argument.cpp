#include "lakebed/cli/table_argument.hpp"

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::cli {
namespace {

std::string JoinQuoted(const std::vector<std::string>& names, const char* separator) {
  std::string joined;
  for (const auto& name : names) joined += (joined.empty() ? "" : separator) + duckdb::SQLQuotedIdentifier(name);
  return joined;
}

}  // namespace

std::string TableNameSql(const std::string& argument) { return JoinQuoted(sql::NameParts(argument), "."); }

std::string ColumnListSql(const std::vector<std::string>& columns) { return JoinQuoted(columns, ", "); }

}  // namespace lakebed::cli
