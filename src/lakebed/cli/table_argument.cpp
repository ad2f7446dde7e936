#include "lakebed/cli/table_argument.hpp"

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/catalog/open_table.hpp"

namespace lakebed::cli {
namespace {

std::string JoinQuoted(const std::vector<std::string>& names, const char* separator) {
  return Join(names, separator, [](const std::string& name) { return duckdb::SQLQuotedIdentifier::ToString(name); });
}

}  // namespace

std::string TableNameSql(const std::string& argument) { return JoinQuoted(sql::NameParts(argument), "."); }

std::string ColumnListSql(const std::vector<std::string>& columns) { return JoinQuoted(columns, ", "); }

}  // namespace lakebed::cli
