// DuckDB splits the lines, strictly. Its sniffer is not asked, because it silently skips lines and guesses dates.

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "duckdb/common/error_data.hpp"
#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/cli/import_sources.hpp"
#include "lakebed/cli/plain_copy.hpp"
#include "lakebed/cli/text_column.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::cli {
namespace {

using duckdb::SQLQuotedIdentifier;
using duckdb::SQLString;
using duckdb::StringUtil;

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::string_view kDelimiterLine = "sep=";
constexpr int kLinesToLookAt = 100;

// How often the mark stands outside quotes in the first line of the text.
size_t CountMarks(std::string_view text, std::string_view mark) {
  size_t count = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size() && (is_quoted || text[at] != '\n'); ++at) {
    is_quoted ^= text[at] == '"';
    count += !is_quoted && text.substr(at).starts_with(mark) ? 1 : 0;
  }
  return count;
}

bool IsTotalsLabel(const std::string& text) {
  const std::string word = StringUtil::Lower(std::string(Trimmed(text)));
  return word == "total" || word == "totals" || word == "total:" || word == "grand total" || word == "sum";
}

class CsvFile {
 public:
  CsvFile(const ImportJob& job, const ImportFile& file) : job_(job), file_(file), options_(job.options) {}

  // Finds the delimiter and the columns' names.
  void ReadHead(bool cleans_lines);
  // Shows each column its values.
  void Survey(const std::function<TextColumn&(const std::string& name)>& column_named);
  std::string Sql() const;
  // Throws the reader's error with what may have caused it.
  [[noreturn]] void Explain(const std::exception& exception) const;

 private:
  std::string Reader(const std::string& options) const {
    return Concat("read_csv(", file_.Sql(), ", auto_detect = false, hive_partitioning = false, skip = ", skip_, ", ",
                  options, ")");
  }
  std::string EachCell(const char* suffix, const char* separator) const;
  std::string Cells(bool with_header) const;
  std::string DataRows() const;
  void CheckNames(const std::vector<bool>& has_values) const;

  const ImportJob& job_;
  ImportFile file_;
  const ReadingOptions& options_;
  int64_t skip_ = options_.skip;
  std::string delimiter_ = options_.delimiter == "\\t" ? "\t" : options_.delimiter;
  // A writer that quotes every field cannot tell empty text from NULL.
  bool quotes_all_ = false;
  bool pads_fields_ = false;
  std::vector<std::string> names_;
  // Null for a column that has neither name nor values.
  std::vector<const TextColumn*> columns_;
  std::string limit_;
};

void CsvFile::ReadHead(bool cleans_lines) {
  std::vector<std::string> lines;
  const std::string whole_lines =
      "header = false, delim = '\x01', quote = '', escape = '', strict_mode = false, columns = {line: 'VARCHAR'}";
  for (const auto& row : job_.session.Rows(Concat("FROM ", Reader(whole_lines), " LIMIT ", kLinesToLookAt))) {
    lines.push_back(row[0].IsNull() ? "" : row[0].ToString());
  }
  while (!lines.empty() && (Trimmed(lines[0]).empty() || lines[0].starts_with(kDelimiterLine))) {
    if (delimiter_.empty() && !Trimmed(lines[0]).empty()) delimiter_ = lines[0].substr(kDelimiterLine.size(), 1);
    lines.erase(lines.begin());
    ++skip_;
  }
  if (lines.empty()) throw Error(ErrorKind::kInvalidInput, file_.name, " is empty: it has no line of column names");
  std::string head;
  for (const std::string& line : lines) head += line + '\n';
  // A title has no delimiter. Taking that of a later line makes the title an error, and not the only column.
  for (size_t start = 0; start < head.size() && delimiter_.empty(); start = head.find('\n', start) + 1) {
    const auto count = [&](const char& mark) { return CountMarks(std::string_view(head).substr(start), {&mark, 1}); };
    if (const char best = *std::ranges::max_element(kDelimiters, {}, count); count(best) > 0) delimiter_ = best;
  }
  if (delimiter_.empty()) delimiter_ = ",";
  if (cleans_lines) file_ = CopyWithPlainLines(job_, file_, delimiter_);
  names_.resize(CountMarks(head, delimiter_) + 1);
  if (!options_.names.empty()) {
    names_ = options_.names;
    return;
  }
  quotes_all_ = lines[0].starts_with('"') && lines[0].ends_with('"');
  pads_fields_ = names_.size() > 1 && CountMarks(head, delimiter_ + " ") == names_.size() - 1;
  const auto header = job_.session.Rows(Concat("FROM ", Cells(/*with_header=*/true), " LIMIT 1")).at(0);
  for (size_t index = 0; index < names_.size(); ++index) {
    if (!header[index].IsNull()) names_[index] = Trimmed(header[index].ToString());
  }
}

std::string CsvFile::EachCell(const char* suffix, const char* separator) const {
  size_t index = 0;
  return Join(names_, separator, [&](const std::string&) { return Concat("c", index++, suffix); });
}

std::string CsvFile::Cells(bool with_header) const {
  const std::string columns = EachCell(": 'VARCHAR'", ", ");
  return Reader(Concat("header = ", !with_header && options_.names.empty(),
                       ", delim = ", SQLString::ToString(delimiter_),
                       ", quote = '\"', escape = ", SQLString::ToString(options_.escape),
                       ", allow_quoted_nulls = ", quotes_all_, ", columns = {", columns, "}"));
}

// Spreadsheets write rows of bare delimiters for empty rows.
std::string CsvFile::DataRows() const {
  return Concat("(FROM ", Cells(/*with_header=*/false), " WHERE ", EachCell(" IS NOT NULL", " OR "), limit_, ")");
}

void CsvFile::CheckNames(const std::vector<bool>& has_values) const {
  constexpr const char* kAdvice =
      "If lines stand above the names, skip them with --skip. If there are no names, give them with --names.";
  for (size_t index = 0; index < names_.size(); ++index) {
    const std::string& name = names_[index];
    if (name.empty() && has_values[index]) {
      throw Error(ErrorKind::kInvalidInput, "Column ", index + 1, " of ", file_.name, " has no name in line ",
                  skip_ + 1, ". ", kAdvice);
    }
    if (!options_.header && options_.names.empty() && (ShapeOfNumber(name, '.', "") || ShapeOfTime(name))) {
      throw Error(ErrorKind::kInvalidInput, "Line ", skip_ + 1, " of ", file_.name, " has '", name,
                  "', which looks like data and not like a column's name. If it is a name, say --header. ", kAdvice);
    }
    const auto is_same = [&](const std::string& other) { return StringUtil::CIEquals(name, other); };
    if (!name.empty() && std::ranges::count_if(names_, is_same) > 1) {
      throw Error(ErrorKind::kInvalidInput, "Line ", skip_ + 1, " of ", file_.name, " names column ", name, " twice. ",
                  kAdvice);
    }
  }
}

void CsvFile::Survey(const std::function<TextColumn&(const std::string& name)>& column_named) {
  if (options_.footer > 0) {
    const auto rows = job_.session.Rows("SELECT count(*) FROM " + DataRows())[0][0].GetValue<int64_t>();
    limit_ = Concat(" LIMIT ", std::max<int64_t>(0, rows - *options_.footer));
  }
  // pandas and R leave the name of their row labels empty.
  if (names_.size() > 1 && names_[0].empty() && std::ranges::count(names_, "") == 1) names_[0] = "column0";
  std::vector<TextColumn*> columns;
  for (const std::string& name : names_) {
    TextColumn* column = columns.emplace_back(name.empty() ? nullptr : &column_named(name));
    if (column != nullptr && delimiter_ == ";") column->DistrustPoints();
  }
  columns_.assign(columns.begin(), columns.end());

  std::vector<bool> has_values(names_.size());
  int64_t rows = 0;
  std::string last_label;
  VisitQuery(job_.session, "FROM " + DataRows(), [&](duckdb::DataChunk& chunk) {
    for (size_t index = 0; index < columns.size(); ++index) {
      if (columns[index] != nullptr) {
        columns[index]->Add(chunk.data[index], {&file_.name, rows + 1});
      } else if (!has_values[index]) {
        const auto cells = chunk.data[index].Values<duckdb::string_t>();
        for (duckdb::idx_t row = 0; row < chunk.size(); ++row)
          has_values[index] = has_values[index] || cells[row].IsValid();
      }
    }
    rows += static_cast<int64_t>(chunk.size());
    if (chunk.size() > 0) last_label = chunk.GetValue(0, chunk.size() - 1).ToString();
  });
  CheckNames(has_values);
  if (!options_.footer && rows > 1 && IsTotalsLabel(last_label)) {
    throw Error(ErrorKind::kInvalidInput, "The last row of ", file_.name, " starts with '", last_label,
                "', so it looks like a sum of the others. Leave it out with --footer 1, or keep it with --footer 0.");
  }
}

std::string CsvFile::Sql() const {
  std::vector<std::string> select;
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (columns_[index] == nullptr) continue;
    const std::string cell =
        pads_fields_ && index > 0 ? Concat("nullif(ltrim(c", index, ", ' '), '')") : Concat("c", index);
    select.push_back(columns_[index]->Sql(cell) + " AS " + SQLQuotedIdentifier(columns_[index]->name()));
  }
  return Concat("SELECT ", Join(select, ", "), " FROM ", DataRows());
}

void CsvFile::Explain(const std::exception& exception) const {
  const std::string complaint = ReaderComplaint(exception);
  const auto says = [&](const char* words) { return complaint.find(words) != std::string::npos; };
  const char* advice =
      "Every line must have as many fields as the line of column names. See --skip for lines above "
      "that one, and --delimiter.";
  if (says("unicode") || says("encod")) {
    advice = "Name the file's encoding with --encoding, or save it as UTF-8.";
  } else if (says("quote")) {
    advice = "A quote is left open, or is not doubled inside quotes. If another mark stands before it, see --escape.";
  }
  throw Error(ErrorKind::kInvalidInput, "Cannot read ", file_.name, " as CSV: ", complaint, "\n", advice);
}

// Nothing if the reader stops at a file whose lines were not cleaned.
std::optional<std::string> SurveyedQuery(const ImportJob& job, const std::vector<ImportFile>& decoded,
                                         bool cleans_lines) {
  std::map<std::string, TextColumn> columns;
  const auto column_named = [&](const std::string& name) -> TextColumn& {
    return columns.try_emplace(StringUtil::Lower(name), name, job.wanted(name), job.options, true).first->second;
  };
  std::deque<CsvFile> files;
  for (const ImportFile& name : decoded) {
    CsvFile& file = files.emplace_back(job, name);
    try {
      file.ReadHead(cleans_lines);
      file.Survey(column_named);
    } catch (const Error&) {
      throw;
    } catch (const duckdb::Exception& exception) {
      if (cleans_lines || duckdb::ErrorData(exception).Type() != duckdb::ExceptionType::INVALID_INPUT) {
        file.Explain(exception);
      }
      return std::nullopt;
    }
  }
  // In pairs, since DuckDB limits how deep a query nests.
  std::deque<std::string> queries;
  for (const CsvFile& file : files) queries.push_back(file.Sql());
  while (queries.size() > 1) {
    std::deque<std::string> pairs;
    for (size_t index = 0; index < queries.size(); index += 2) {
      pairs.push_back(index + 1 < queries.size()
                          ? Concat("(", queries[index], ") UNION ALL BY NAME (", queries[index + 1], ")")
                          : queries[index]);
    }
    queries = std::move(pairs);
  }
  return queries.front();
}

}  // namespace

std::string CsvQuery(const ImportJob& job) {
  std::vector<ImportFile> files = job.files;
  if (!StringUtil::CIEquals(job.options.encoding, "utf-8")) {
    for (ImportFile& file : files) file = DecodedCopy(job, file);
  }
  // Few files need the copy that cleaning takes.
  if (const auto query = SurveyedQuery(job, files, /*cleans_lines=*/false)) return *query;
  return SurveyedQuery(job, files, /*cleans_lines=*/true).value();
}

}  // namespace lakebed::cli
