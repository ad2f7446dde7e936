#include "lakebed/cli/vocabulary.hpp"

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/string_util.hpp"
#include "lakebed/cli/terminal.hpp"

namespace lakebed::cli {
namespace {

using duckdb::StringUtil;

constexpr const char* kKeywordsQuery = R"sql(
  SELECT keyword_name FROM duckdb_keywords() UNION ALL SELECT unnest([
    'branch', 'convert', 'delta', 'detail', 'dry', 'duplicates', 'evolution', 'history', 'iceberg', 'location',
    'optimize', 'overwrite', 'purge', 'reorg', 'restore', 'retain', 'tblproperties', 'undo', 'undrop', 'verify',
    'zorder', 'row_history', 'table_changes', 'table_diff']))sql";

constexpr const char* kNamesQuery = R"sql(
  SELECT DISTINCT unnest([database_name, schema_name, table_name, column_name])
  FROM duckdb_columns() WHERE NOT internal)sql";

// Empty if the query fails or is interrupted.
std::set<std::string> WordsOf(duckdb::Connection& connection, const char* query) {
  const InterruptScope interrupts(connection);
  std::set<std::string> words;
  const auto result = connection.Query(query);
  if (result->HasError()) return words;
  while (const auto rows = result->Fetch()) {
    for (duckdb::idx_t row = 0; row < rows->size(); ++row) words.insert(rows->GetValue(0, row).ToString());
  }
  return words;
}

}  // namespace

std::vector<std::string> Vocabulary::Complete(const std::string& start) {
  if (!names_) {
    // The user's transaction must neither fail nor fix its snapshots over a key press.
    duckdb::Connection own(*session_.connection().context->db);
    names_ = WordsOf(session_.connection().HasActiveTransaction() ? own : session_.connection(), kNamesQuery);
    if (keywords_.empty()) keywords_ = WordsOf(own, kKeywordsQuery);
  }
  std::vector<std::string> words;
  for (const std::string& name : *names_) {
    if (StringUtil::CIStartsWith(name, start)) words.push_back(duckdb::SQLIdentifier::ToString(name));
  }
  if (!words.empty()) return words;
  const bool is_upper = start != StringUtil::Lower(start);
  for (const std::string& keyword : keywords_) {
    if (StringUtil::CIStartsWith(keyword, start)) words.push_back(is_upper ? StringUtil::Upper(keyword) : keyword);
  }
  return words;
}

}  // namespace lakebed::cli
