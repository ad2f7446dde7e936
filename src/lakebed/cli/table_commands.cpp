#include <CLI/CLI.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/table_argument.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::cli {

Action DefineHistory(CLI::App& command) {
  auto* table = command.add_option("TABLE", "A name or a path")->required();
  auto* limit = command.add_option("-n,--limit", "Only the newest N versions")->type_name("N");
  limit->check(CLI::TypeValidator<uint32_t>(""));
  return [=](const Options& options) {
    Session session(options);
    std::string sql = "DESCRIBE HISTORY " + TableNameSql(table->as<std::string>());
    if (*limit) sql += Concat(" LIMIT ", limit->as<uint32_t>());
    // The rest of the columns would push these out of a box.
    if (options.format == OutputFormat::kBox) {
      sql = "SELECT version, timestamp, operation, operationParameters, numOutputRows, userName FROM (" + sql + ")";
    }
    session.Run(sql);
    return 0;
  };
}

Action DefineUndo(CLI::App& command) {
  struct Arguments {
    std::string table;
    std::string version;
    std::vector<std::string> key;
    bool keep_current = false;
    bool allow_duplicates = false;
    bool dry_run = false;
  };
  auto given = std::make_shared<Arguments>();
  command.add_option("TABLE", given->table, "A name or a path")->required();
  command.add_option("VERSION", given->version, "The version to take back")->required();
  auto* key = command.add_option("-k,--key", given->key, "The columns that identify a row, to undo cell by cell");
  key->delimiter(',')->allow_extra_args(false)->type_name("COLUMN,...");
  command.add_flag("--keep-current", given->keep_current, "Keep what later commits made of a row; needs a key");
  command.add_flag("--allow-duplicates", given->allow_duplicates, "Bring rows back even if they may be there again")
      ->excludes(key);
  command.add_flag("--dry-run", given->dry_run, "Show the rows that would change, and change nothing");
  return [given](const Options& options) {
    Session session(options);
    std::string sql = Concat("UNDO TABLE ", TableNameSql(given->table), " VERSION ", duckdb::SQLString(given->version));
    if (!given->key.empty()) sql += " KEY (" + ColumnListSql(given->key) + ")";
    if (given->keep_current) sql += " ON CONFLICT KEEP CURRENT";
    if (given->allow_duplicates) sql += " ALLOW DUPLICATES";
    if (given->dry_run) sql += " DRY RUN";
    session.Run(sql);
    return 0;
  };
}

Action DefineVerify(CLI::App& command) {
  auto* table = command.add_option("TABLE", "A name or a path")->required();
  command.footer("Prints one row for each problem, and exits with status 1 if there is any.");
  return [=](const Options& options) {
    Session session(options);
    return session.Run("VERIFY TABLE " + TableNameSql(table->as<std::string>())) == 0 ? 0 : 1;
  };
}

}  // namespace lakebed::cli
