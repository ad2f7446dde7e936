#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "duckdb/common/error_data.hpp"
#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/release.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::cli {
namespace {

constexpr int kInterruptedStatus = 130;

struct SubCommand {
  const char* name;
  const char* summary;
  Action (*define)(CLI::App&);
};

constexpr std::array kSubCommands = {
    SubCommand{"history", "List a table's versions, newest first", DefineHistory},
    SubCommand{"diff", "Show the rows in which two versions differ", DefineDiff},
    SubCommand{"undo", "Take back one commit and keep the later ones", DefineUndo},
    SubCommand{"verify", "Check that every retained version is whole", DefineVerify},
    SubCommand{"import", "Load CSV, JSON or Parquet files into a table", DefineImport},
    SubCommand{"ui", "Browse the tables' history in a web page", DefineUi},
    SubCommand{"demo", "Load a table, damage it, find the commit and repair it", DefineDemo},
};

constexpr const char* kExamples = R"help(Examples:
  lakebed demo
  lakebed import orders.csv orders
  lakebed -c "CREATE TABLE orders USING iceberg AS FROM 'orders.csv'"
  lakebed -w s3://bucket/warehouse -f nightly.sql
  lakebed --format csv -c "FROM orders VERSION AS OF 14" > before.csv
  lakebed ui
  lakebed history orders
  lakebed diff orders 14 15 --key id
  lakebed undo orders 15)help";

std::string ReadScript(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  // A directory opens, and fails only when it is read.
  file.peek();
  if (file.fail()) throw Error(ErrorKind::kInvalidInput, "Cannot read ", path, ": ", std::strerror(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

// The command without a sub-command.
Action DefineScript(CLI::App& app) {
  auto* sql = app.add_option("-c,--command", "Run these statements")->type_name("SQL");
  auto* file = app.add_option("-f,--file", "Run the statements in this file")->type_name("FILE")->excludes(sql);
  return [sql, file](const Options& options) {
    if (!*sql && !*file && IsTerminal(stdin)) return RunShell(options);
    const std::string script = *sql    ? sql->as<std::string>()
                               : *file ? ReadScript(file->as<std::string>())
                                       : std::string(std::istreambuf_iterator<char>(std::cin), {});
    Session session(options);
    session.Run(script);
    if (session.connection().HasActiveTransaction()) {
      throw Error(ErrorKind::kInvalidInput, "The last transaction had no COMMIT, so it was rolled back.");
    }
    return 0;
  };
}

// The usual cause of a missing table is a mistyped warehouse, or another working directory.
void NoteMissingWarehouse(const std::string& warehouse) {
  std::error_code ignored;
  if (warehouse.find(':') != std::string::npos || warehouse.starts_with('~') ||
      std::filesystem::exists(warehouse, ignored))
    return;
  PrintNote(Concat("There is no warehouse at ", std::filesystem::absolute(warehouse, ignored).string(),
                   " yet. -w names another."));
}

int ParseAndRun(int argc, char** argv) {
  CLI::App app(
      "Delta Lake and Apache Iceberg tables with transactions, time travel and undo.\n"
      "Runs SQL from -c, -f or standard input, and stops at the first error. On a terminal it opens a shell.",
      "lakebed");
  app.set_version_flag("--version", Concat("lakebed ", kRelease));
  app.get_formatter()->enable_footer_formatting(false);
  app.require_subcommand(0, 1)->fallthrough();

  Options options;
  app.add_option("-w,--warehouse", options.warehouse, "A directory or an s3:// prefix; ./warehouse by default")
      ->envname("LAKEBED_WAREHOUSE")
      ->type_name("WAREHOUSE");
  const std::map<std::string, OutputFormat> formats = {
      {"box", OutputFormat::kBox}, {"csv", OutputFormat::kCsv}, {"json", OutputFormat::kJson}};
  std::string format = "box";
  const auto* format_option =
      app.add_option("--format", format, "How to print results; box by default")->check(CLI::IsMember(formats));

  const Action run_script = DefineScript(app);
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, summary, define] : kSubCommands) {
    auto* command = app.add_subcommand(name, summary)->excludes(app.get_option("-c"))->excludes(app.get_option("-f"));
    actions[command] = define(*command);
  }
  app.footer(kExamples);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ExtrasError& error) {
    app.exit(error);
    if (app.get_subcommands().empty()) {
      PrintNote("SQL goes after -c. The sub-commands are: " + Join(kSubCommands, ", ", &SubCommand::name) + ".");
    }
    return 1;
  } catch (const CLI::ParseError& error) {
    if (format_option->count() > 0 &&
        (format_option->results()[0] == "delta" || format_option->results()[0] == "iceberg")) {
      PrintNote("--format is for printing results. A new table's format goes after --using, or USING in SQL.");
    }
    return app.exit(error) == 0 ? 0 : 1;
  }
  options.format = formats.at(format);
  // CLI11 counts a value from the environment as given, but lists only those of the command line in this order.
  const auto uses = [&](const CLI::Option* option) { return option == app.get_option("-w"); };
  options.warehouse_given = std::ranges::any_of(app.parse_order(), uses);
  const auto chosen = app.get_subcommands();
  try {
    return chosen.empty() ? run_script(options) : actions.at(chosen.front())(options);
  } catch (const duckdb::Exception& exception) {
    const duckdb::ErrorData error(exception);
    if (error.Type() == duckdb::ExceptionType::CATALOG) NoteMissingWarehouse(options.warehouse);
    if (chosen.empty()) throw;
    throw duckdb::Exception(error.Type(), WithoutQuery(error.RawMessage()));
  }
}

}  // namespace
}  // namespace lakebed::cli

extern "C" __attribute__((visibility("default"))) int lakebed_main(int argc, char** argv) {
  using namespace lakebed::cli;
  try {
    return ParseAndRun(argc, argv);
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    if (error.Type() == duckdb::ExceptionType::INTERRUPT) {
      PrintNote("Interrupted.");
      return kInterruptedStatus;
    }
    PrintNote(Styled(Style::kRed, error.Message(), stderr));
    return 1;
  }
}
