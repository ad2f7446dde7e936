#include <CLI/CLI.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "duckdb/common/error_data.hpp"
#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/import_sources.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::cli {
namespace {

using duckdb::SQLString;
using duckdb::StringUtil;

constexpr const char* kImportExamples =
    R"help(Every value is looked at before any is written. A doubtful one stops the import.

Examples:
  lakebed import orders.csv orders
  lakebed import 'logs/*.jsonl.gz' logs --using iceberg --partition-by 'days(time)'
  lakebed import sales.csv sales --decimal , --thousands . --date-format %d.%m.%Y)help";

struct ImportArguments {
  std::vector<std::string> files_and_table;
  std::string kind;
  std::string mode = "append";
  std::string table_format;
  std::vector<std::string> partition_by;
  std::vector<std::string> types;
  bool merge_schema = false;
  ReadingOptions reading;
};

// Files are read twice, which a pipe cannot be.
const std::string& Spool(const std::string& pipe, ScratchFile& copy) {
  std::ifstream input(pipe == "-" ? "/dev/stdin" : pipe, std::ios::binary);
  std::string block(size_t{1} << 20, '\0');
  while (input.read(block.data(), static_cast<std::streamsize>(block.size())).gcount() > 0) {
    copy.Append({block.data(), static_cast<size_t>(input.gcount())});
  }
  if (!input.eof()) throw Error(ErrorKind::kStorage, "Cannot read ", pipe);
  return copy.path();
}

std::vector<ImportFile> FindFiles(Session& session, std::span<const std::string> names,
                                  std::list<ScratchFile>& copies) {
  std::vector<ImportFile> files;
  for (const std::string& name : names) {
    std::error_code ignored;
    const auto status = std::filesystem::status(name, ignored);
    if (is_directory(status)) {
      throw Error(ErrorKind::kInvalidInput, name, " is a folder. Name its files, as in '", name, "/**/*.parquet'.");
    }
    if (is_regular_file(status)) {
      if (std::filesystem::file_size(name) == 0) throw Error(ErrorKind::kInvalidInput, name, " is empty");
      files.push_back({name, name});
    } else if (name == "-" || exists(status)) {
      files.push_back({name == "-" ? "standard input" : name, Spool(name, copies.emplace_back())});
    } else {
      const auto matches = session.Rows("FROM glob(" + SQLString(name) + ") ORDER BY ALL");
      if (matches.empty()) throw Error(ErrorKind::kNotFound, "There is no file ", name);
      for (const auto& match : matches) files.push_back({match[0].ToString(), match[0].ToString()});
    }
  }
  return files;
}

std::string KindOfFiles(const std::vector<ImportFile>& files) {
  static const std::map<std::string, std::string> kinds = {
      {".csv", "csv"},    {".tsv", "csv"},     {".txt", "csv"},         {".json", "json"},
      {".jsonl", "json"}, {".ndjson", "json"}, {".parquet", "parquet"}, {".pq", "parquet"}};
  std::set<std::string> found;
  for (const ImportFile& file : files) {
    std::filesystem::path name = StringUtil::Lower(file.name);
    if (name.extension() == ".gz" || name.extension() == ".zst") name.replace_extension();
    const auto kind = kinds.find(name.extension());
    if (kind == kinds.end()) {
      throw Error(ErrorKind::kInvalidInput, "The name of ", file.name,
                  " does not tell what it holds. Lakebed imports CSV, JSON and Parquet: say which with --as.");
    }
    found.insert(kind->second);
  }
  if (found.size() > 1) throw Error(ErrorKind::kInvalidInput, "Import CSV, JSON and Parquet files separately");
  return *found.begin();
}

// Empty when there is no table.
std::vector<Field> ColumnsOfTable(Session& session, const std::string& table) {
  try {
    return VisitQuery(session, "FROM lakebed_read(" + SQLString(table) + ") LIMIT 0");
  } catch (const duckdb::Exception& exception) {
    if (duckdb::ErrorData(exception).Type() != duckdb::ExceptionType::CATALOG) throw;
    return {};
  }
}

std::map<std::string, LogicalType> GivenTypes(Session& session, const std::vector<std::string>& entries) {
  std::map<std::string, LogicalType> types;
  for (const std::string& entry : entries) {
    const size_t equals = entry.rfind('=');
    if (equals == std::string::npos) throw Error(ErrorKind::kInvalidInput, "--type takes COLUMN=TYPE, not ", entry);
    duckdb::ClientContext& context = *session.connection().context;
    context.RunFunctionInTransaction([&] {
      types[StringUtil::Lower(entry.substr(0, equals))] =
          duckdb::TransformStringToLogicalType(entry.substr(equals + 1), context);
    });
  }
  return types;
}

std::string QueryOfFiles(Session& session, const ImportArguments& given, const std::vector<ImportFile>& files,
                         const std::vector<Field>& existing, std::list<ScratchFile>& copies) {
  const std::string kind = given.kind.empty() ? KindOfFiles(files) : given.kind;
  const std::map<std::string, LogicalType> types = GivenTypes(session, given.types);
  const Schema table = Schema::Of(existing);
  auto unused = types;
  const auto wanted = [&](const std::string& column) -> std::optional<LogicalType> {
    unused.erase(StringUtil::Lower(column));
    if (const auto type = types.find(StringUtil::Lower(column)); type != types.end()) return type->second;
    // The write itself checks typed values against the table, and may widen its columns.
    const Field* field = kind == "parquet" ? nullptr : table.Find(column);
    return field != nullptr ? std::optional(field->type) : std::nullopt;
  };
  const ImportJob job{session, files, given.reading, wanted, copies};
  std::string query = kind == "csv" ? CsvQuery(job) : kind == "json" ? JsonQuery(job) : ParquetQuery(job);
  if (!unused.empty()) {
    throw Error(ErrorKind::kInvalidInput, "--type names ", unused.begin()->first, ", which is no column of the files");
  }
  return query;
}

int RunImport(const Options& options, const ImportArguments& given) {
  const ReadingOptions& reading = given.reading;
  if (reading.thousands == (reading.decimal.empty() ? "." : reading.decimal)) {
    throw Error(ErrorKind::kInvalidInput, "--thousands must differ from the decimal mark, which --decimal sets");
  }
  const std::string& table = given.files_and_table.back();
  if (std::filesystem::is_regular_file(table)) {
    throw Error(ErrorKind::kInvalidInput, table, " is a file. The last argument names the table.");
  }
  Session session(options);
  if (!reading.time_zone.empty()) session.Run("SET TimeZone = " + SQLString(reading.time_zone));
  std::list<ScratchFile> copies;
  const auto files =
      FindFiles(session, std::span(given.files_and_table).first(given.files_and_table.size() - 1), copies);
  const std::vector<Field> existing = ColumnsOfTable(session, table);

  std::string call =
      Concat("CALL lakebed_write(", SQLString::ToString(table), ", ",
             SQLString::ToString(QueryOfFiles(session, given, files, existing, copies)), ", mode := '", given.mode,
             "', merge_schema := ", given.merge_schema, ", local_times := ", !reading.time_zone.empty());
  if (!given.table_format.empty()) call += ", format := " + SQLString(given.table_format);
  if (!given.partition_by.empty())
    call += ", partition_by := [" + Join(given.partition_by, ", ", SQLString::ToString) + "]";
  session.Run(call + ")");
  if (existing.empty() && options.format == OutputFormat::kBox) {
    session.Run("SELECT column_name, column_type FROM (DESCRIBE FROM lakebed_read(" + SQLString(table) + "))");
  }
  return 0;
}

void DefineReading(CLI::App& command, ReadingOptions& reading) {
  const auto repeated = [](CLI::Option* option) { return option->allow_extra_args(false); };
  repeated(command.add_option("--null", reading.nulls, "A text that stands for NULL, such as n/a; may be repeated"));
  repeated(command.add_option("--date-format", reading.date_formats, "Such as %d/%m/%Y; may be repeated"));
  command.add_option("--time-zone", reading.time_zone, "The zone of times that name none, where a column needs one");
  command.add_option("--decimal", reading.decimal, "The decimal mark")->check(CLI::IsMember({".", ","}));
  command.add_option("--thousands", reading.thousands, "The mark between thousands");
  command.add_option("--delimiter", reading.delimiter, "CSV: by default the commonest of , ; tab and | in the names");
  command.add_option("--escape", reading.escape, "CSV: what stands before a quote inside quotes; \" by default");
  command.add_option("--encoding", reading.encoding,
                     "CSV: utf-8 by default; or another of iconv's, such as cp1252 or utf-16");
  command.add_option("--skip", reading.skip, "CSV: how many lines to skip at the top")->check(CLI::NonNegativeNumber);
  command.add_option("--footer", reading.footer, "CSV: how many rows to skip at the end")
      ->check(CLI::NonNegativeNumber);
  auto* names = repeated(command.add_option("--names", reading.names, "CSV: the columns, if no line names them"));
  names->delimiter(',')->type_name("NAME,...");
  command.add_flag("--header", reading.header, "CSV: the first line has names, even if they look like data")
      ->excludes(names);
}

}  // namespace

std::string ImportFile::Sql() const { return SQLString::ToString(LiteralPattern(path)); }

Action DefineImport(CLI::App& command) {
  auto given = std::make_shared<ImportArguments>();
  command
      .add_option("FILES-AND-TABLE", given->files_and_table,
                  "Files, patterns or - for standard input, then a name or a path")
      ->required()
      ->expected(2, -1)
      ->type_name("");
  command.add_option("--mode", given->mode, "What to do if the table exists; append by default")
      ->check(CLI::IsMember({"append", "overwrite", "error"}));
  command.add_option("--using", given->table_format, "A new table's format; delta by default")
      ->check(CLI::IsMember({"delta", "iceberg"}));
  command.add_option("--partition-by", given->partition_by, "A new table's partition column; may be repeated")
      ->allow_extra_args(false);
  command.add_flag("--merge-schema", given->merge_schema, "Add the columns that the table lacks");
  command.add_option("--as", given->kind, "What the files hold; by default their names tell")
      ->check(CLI::IsMember({"csv", "json", "parquet"}));
  command.add_option("--type", given->types, "A column's type, such as zip=VARCHAR; may be repeated")
      ->allow_extra_args(false)
      ->type_name("COLUMN=TYPE");
  DefineReading(command, given->reading);
  command.footer(kImportExamples);
  return [given](const Options& options) { return RunImport(options, *given); };
}

}  // namespace lakebed::cli
