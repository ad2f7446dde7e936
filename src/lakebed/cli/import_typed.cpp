// The files whose values carry their own types: JSON and Parquet.

#include <algorithm>
#include <deque>
#include <utility>

#include "duckdb/common/error_data.hpp"
#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/type_visitor.hpp"
#include "lakebed/cli/import_sources.hpp"
#include "lakebed/cli/text_column.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::cli {
namespace {

class VisitingPrinter : public Printer {
 public:
  explicit VisitingPrinter(const std::function<void(duckdb::DataChunk&)>& visit) : visit_(visit) {}

  void Begin(const duckdb::vector<std::string>& names, const duckdb::vector<LogicalType>& types) override {
    for (size_t index = 0; index < names.size(); ++index) columns.push_back(Field::Of(names[index], types[index]));
  }
  void Append(duckdb::DataChunk& rows) override {
    if (visit_) visit_(rows);
  }
  void End() override {}

  std::vector<Field> columns;

 private:
  const std::function<void(duckdb::DataChunk&)>& visit_;
};

std::string FileListSql(const std::vector<ImportFile>& files) {
  return "[" + Join(files, ", ", &ImportFile::Sql) + "]";
}

// DuckDB guesses the order of day and month in strings, and rounds long numbers.
LogicalType UnguessedType(const LogicalType& type) {
  if (type.id() == LogicalTypeId::DOUBLE) return LogicalType::VARCHAR;
  return duckdb::TypeVisitor::VisitReplace(type, [](const LogicalType& part) -> LogicalType {
    const bool is_text = part.IsTemporal() || part.id() == LogicalTypeId::UUID || part.id() == LogicalTypeId::SQLNULL;
    return is_text ? LogicalType::VARCHAR : part;
  });
}

std::vector<Field> JsonColumns(const ImportJob& job) {
  try {
    return VisitQuery(job.session, Concat("FROM read_json(", FileListSql(job.files),
                                          ", records = true, sample_size = -1, maximum_sample_files = -1, "
                                          "map_inference_threshold = -1, field_appearance_threshold = 0, "
                                          "hive_partitioning = false) LIMIT 0"));
  } catch (const duckdb::Exception& exception) {
    throw Error(
        ErrorKind::kInvalidInput, ReaderComplaint(exception),
        "\nA JSON file must be UTF-8 and hold an array of objects, or objects one after the other, with nothing "
        "around them and no comments or trailing commas.");
  }
}

// DuckDB casts each file's column to a type that suits all the files, which may round its values.
void CheckCastsAreExact(const ImportJob& job, const ImportFile& file, const std::vector<Field>& joined) {
  const std::string rows = Concat("FROM read_parquet(", file.Sql(), ")");
  std::vector<std::string> checks;
  for (const Field& field : VisitQuery(job.session, rows + " LIMIT 0")) {
    const auto common = std::ranges::find_if(
        joined, [&](const Field& other) { return duckdb::StringUtil::CIEquals(other.name, field.name); });
    if (common == joined.end() || common->type == field.type || field.type.IsNested()) continue;
    const std::string name = duckdb::SQLQuotedIdentifier::ToString(field.name);
    checks.push_back(Concat("max(", ExactCastSql(name, common->type, field.name, job.options), ")"));
  }
  if (!checks.empty()) VisitQuery(job.session, Concat("SELECT ", Join(checks, ", "), " ", rows));
}

}  // namespace

std::vector<Field> VisitQuery(Session& session, const std::string& query,
                              const std::function<void(duckdb::DataChunk&)>& visit) {
  VisitingPrinter printer(visit);
  session.Run(query, printer);
  return std::move(printer.columns);
}

std::string ReaderComplaint(const std::exception& exception) {
  const duckdb::ErrorData error(exception);
  if (error.Type() == duckdb::ExceptionType::INTERRUPT) error.Throw();
  std::string text = error.RawMessage();
  for (const char* advice : {"\nPossible ", "\n\n  file = ", "\n\nLINE ", "\nTry "}) {
    text = text.substr(0, text.find(advice));
  }
  duckdb::StringUtil::RTrim(text);
  return text;
}

std::string JsonQuery(const ImportJob& job) {
  std::deque<TextColumn> texts;
  std::vector<std::string> types;
  std::vector<std::string> text_names;
  std::vector<std::string> replaced;
  for (const Field& field : JsonColumns(job)) {
    const std::optional<LogicalType> wanted = job.wanted(field.name);
    if (field.type.IsJSONType() && !wanted && job.options.nulls.empty()) {
      throw Error(ErrorKind::kInvalidInput, "Key ", field.name,
                  " has values of several types, such as numbers and text. ",
                  "Correct them, name what stands for NULL with --null, or keep all as text with --type ",
                  duckdb::SQLString::ToString(field.name + "=VARCHAR"), ".");
    }
    const LogicalType type = field.type.IsJSONType() ? LogicalType::VARCHAR : UnguessedType(field.type);
    const std::string name = duckdb::SQLQuotedIdentifier::ToString(field.name);
    types.push_back(name + ": " + duckdb::SQLString(type.ToString()));
    if (type == LogicalType::VARCHAR) {
      texts.emplace_back(field.name, wanted, job.options, field.type.IsNumeric() || field.type.IsJSONType());
      text_names.push_back(name);
    } else if (wanted && !type.IsNested()) {
      const bool as_text = wanted == LogicalType::VARCHAR;
      const std::string value = as_text ? name + "::VARCHAR" : ExactCastSql(name, *wanted, field.name, job.options);
      replaced.push_back(Concat(value, " AS ", name));
    }
  }
  const auto reader = [&](const std::string& files) {
    return Concat("read_json(", files, ", records = true, format = 'auto', hive_partitioning = false, columns = {",
                  Join(types, ", "), "})");
  };
  for (const ImportFile& file : texts.empty() ? std::span<const ImportFile>() : job.files) {
    int64_t first_row = 1;
    VisitQuery(job.session, Concat("SELECT ", Join(text_names, ", "), " FROM ", reader(file.Sql())),
               [&](duckdb::DataChunk& rows) {
                 for (size_t column = 0; column < texts.size(); ++column)
                   texts[column].Add(rows.data[column], {&file.name, first_row});
                 first_row += static_cast<int64_t>(rows.size());
               });
  }
  for (const TextColumn& column : texts) {
    const std::string name = duckdb::SQLQuotedIdentifier::ToString(column.name());
    replaced.push_back(Concat(column.Sql(name), " AS ", name));
  }
  return Concat("SELECT *", replaced.empty() ? "" : " REPLACE (" + Join(replaced, ", ") + ")", " FROM ",
                reader(FileListSql(job.files)));
}

std::string ParquetQuery(const ImportJob& job) {
  const std::string rows = Concat("read_parquet(", FileListSql(job.files), ", union_by_name = true)");
  const auto column = [&](const Field& field) {
    const std::string name = duckdb::SQLQuotedIdentifier::ToString(field.name);
    const std::optional<LogicalType> wanted = job.wanted(field.name);
    const bool casts = wanted && wanted != field.type && !field.type.IsNested();
    return casts ? Concat(ExactCastSql(name, *wanted, field.name, job.options), " AS ", name) : name;
  };
  const std::vector<Field> joined = VisitQuery(job.session, "FROM " + rows + " LIMIT 0");
  for (const ImportFile& file : job.files) CheckCastsAreExact(job, file, joined);
  return Concat("SELECT ", Join(joined, ", ", column), " FROM ", rows);
}

}  // namespace lakebed::cli
