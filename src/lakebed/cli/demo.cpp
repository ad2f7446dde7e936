#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>

#include "duckdb/common/string_util.hpp"
#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::cli {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "lakebed-demo-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw Error(ErrorKind::kStorage, "Cannot create ", path_, ": ", std::strerror(errno),
                  ". Name a warehouse with -w.");
    }
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string Orders(int from, int to) {
  return Concat("SELECT id, ['north', 'south', 'east'][id % 3 + 1] AS region,\n",
                "       CASE WHEN id % 50 = 0 THEN 'cancelled' ELSE 'paid' END AS status,\n",
                "       (id * 37 % 1000)::DECIMAL(10, 2) AS amount\n", "FROM range(", from, ", ", to, ") AS r(id)");
}

// Tells the story on one table. In its statements, `{t}` stands for the table's name.
class Story {
 public:
  Story(Session& session, const std::string& format) : session_(session), format_(format), table_("orders_" + format) {}

  void Tell() {
    Print(Styled(Style::kBold, "\n======== USING " + format_ + " ========\n"));
    Say("Load 100,000 orders.");
    Show("CREATE TABLE {t} USING " + format_ + " PARTITIONED BY (region) AS\n" + Orders(0, 100'000));
    Show(Totals(""));
    const std::string loaded = NewestVersion();

    Say("A mistake: this was meant to delete only the cancelled orders of one region.");
    Show("DELETE FROM {t} WHERE status = 'cancelled' OR region = 'north' AND amount < 150");
    const std::string mistake = NewestVersion();

    Say("Nobody notices, and good commits follow.");
    Show("INSERT INTO {t}\n" + Orders(100'000, 101'000));
    Show("UPDATE {t} SET status = 'shipped' WHERE status = 'paid' AND id < 2000");
    Show(Totals(""));

    Say("The history shows which commit it was.");
    Show(
        "SELECT version, operation, numOutputRows, operationParameters['predicate'] AS predicate\n"
        "FROM (DESCRIBE HISTORY {t})");
    Say("The version before it still reads.");
    Show(Totals(" VERSION AS OF " + loaded));
    Say("What exactly did that commit do?");
    Show("SELECT _change_type, status, count(*) AS orders\nFROM table_diff('{t}', " + loaded + ", " + mistake +
         ") GROUP BY ALL ORDER BY ALL");

    Say("UNDO takes back that one commit. The new orders and the update stay.");
    Show("UNDO TABLE {t} VERSION " + mistake);
    Show(Totals(""));
    const std::string repaired = NewestVersion();

    Say("RESTORE instead returns the whole table to a version, and drops what came later.");
    Show("RESTORE TABLE {t} TO VERSION AS OF " + loaded);
    Show(Totals(""));
    Say("That too can be taken back.");
    Show("RESTORE TABLE {t} TO VERSION AS OF " + repaired);
    Show(Totals(""));
  }

 private:
  static std::string Totals(const std::string& when) {
    return "SELECT status, count(*) AS orders, sum(amount) AS amount\nFROM {t}" + when + " GROUP BY ALL ORDER BY ALL";
  }

  static void Say(const std::string& text) { Print("\n" + Styled(Style::kBold, "-- " + text) + "\n"); }

  void Show(const std::string& pattern) {
    const std::string statement = duckdb::StringUtil::Replace(pattern, "{t}", table_);
    Print(Styled(Style::kCyan, statement + ";") + "\n");
    session_.Run(statement);
  }

  std::string NewestVersion() { return session_.Rows("DESCRIBE HISTORY " + table_ + " LIMIT 1")[0][0].ToString(); }

  Session& session_;
  std::string format_;
  std::string table_;
};

// Makes a table with a month of commits and a mistake that is still in it, for the user to find.
void LeavePuzzle(Session& session, const std::string& format) {
  const std::string table = "sales_" + format;
  const auto commit = [&](const char* user, const std::string& message, const std::string& statement) {
    session.Rows(Concat("SET lakebed_user = '", user, "'"));
    session.Rows(Concat("SET lakebed_commit_message = '", message, "'"));
    session.Rows(duckdb::StringUtil::Replace(statement, "{t}", table));
  };
  int next_id = 0;
  const auto orders = [&](int count) {
    next_id += count;
    return Orders(next_id - count, next_id);
  };
  commit("backfill", "Load last month", "CREATE TABLE {t} USING " + format + " AS " + orders(12'000));
  for (int day = 1; day <= 21; ++day) {
    const int first_id = next_id;
    commit("loader", Concat("Day ", day), "INSERT INTO {t} " + orders(day % 7 < 5 ? 1'400 + day * 173 % 600 : 500));
    if (day % 4 == 0) {
      commit("shipping", "", Concat("UPDATE {t} SET status = 'shipped' WHERE status = 'paid' AND id >= ", first_id));
    }
    if (day == 6) commit("support", "Drop test orders", "DELETE FROM {t} WHERE amount = 0");
    if (day == 14 && format == "iceberg") session.Rows("ALTER TABLE " + table + " CREATE TAG audited");
    if (day == 17) {
      commit("clean-up", "Drop cancelled orders in the north",
             "DELETE FROM {t} WHERE status = 'cancelled' OR region = 'north'");
    }
  }
}

}  // namespace

Action DefineDemo(CLI::App& command) {
  command.footer("Works in a temporary warehouse. With -w it leaves its tables there, and a mistake to find.");
  return [](Options options) {
    std::optional<TemporaryFolder> folder;
    if (!options.warehouse_given) options.warehouse = folder.emplace().path();
    Session session(options);
    for (const char* format : {"delta", "iceberg"}) Story(session, format).Tell();
    if (folder) {
      Print("\nTo keep these tables and explore them, run: lakebed -w demo-warehouse demo\n");
      return 0;
    }
    for (const char* format : {"delta", "iceberg"}) LeavePuzzle(session, format);
    Print(
        "\nThe tables are still there. So are sales_delta and sales_iceberg, each with a mistake that nobody has "
        "repaired.\nTo find it, run with the same -w: lakebed ui\n");
    return 0;
  };
}

}  // namespace lakebed::cli
