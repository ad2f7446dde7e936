#include "lakebed/cli/printer.hpp"

#include <limits>
#include <string_view>
#include <utility>

#include "duckdb/common/box_renderer.hpp"
#include "duckdb/common/box_renderer_context.hpp"
#include "duckdb/common/column_data_collection_render_interface.hpp"
#include "duckdb/common/types/column/column_data_collection.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "duckdb/main/query_result.hpp"
#include "duckdb/storage/buffer_manager.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::cli {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;

class StyledRenderer : public duckdb::BaseResultRenderer {
 public:
  void RenderLayout(const std::string& text) override { output += Styled(Style::kDim, text); }
  void RenderColumnName(const std::string& text) override { output += Styled(Style::kBold, text); }
  void RenderType(const std::string& text) override { output += Styled(Style::kDim, text); }
  void RenderValue(const std::string& text, const LogicalType&) override { output += text; }
  void RenderNull(const std::string& text, const LogicalType&) override { output += Styled(Style::kDim, text); }
  void RenderFooter(const std::string& text) override { output += Styled(Style::kDim, text); }

  std::string output;
};

// A terminal gets the first and last rows, fitted to its width. Anything else gets every row whole, in a series of
// boxes, because a box needs its rows before it knows its widths.
class BoxPrinter : public Printer {
 public:
  explicit BoxPrinter(duckdb::ClientContext& context) : context_(context) {}

  void Begin(const duckdb::vector<std::string>& names, const duckdb::vector<LogicalType>& types) override {
    names_ = names;
    rows_ = std::make_unique<duckdb::ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(context_), types);
  }

  void Append(duckdb::DataChunk& rows) override {
    if (!terminal_ && rows_->Count() >= kRowsPerBox) {
      End();
      rows_->Reset();
    }
    rows_->Append(rows);
  }

  void End() override {
    duckdb::BoxRendererConfig config;
    config.max_rows = terminal_ ? kTerminalRows : std::numeric_limits<uint32_t>::max();
    config.max_width = terminal_ ? 0 : std::numeric_limits<uint32_t>::max();
    config.hidden_rows_hint = "--format csv prints all";
    duckdb::ClientBoxRendererContext render_context(context_);
    StyledRenderer renderer;
    duckdb::BoxRenderer(config).Render(render_context, names_, duckdb::ColumnDataCollectionWrapper(*rows_), renderer);
    Print(renderer.output);
  }

 private:
  static constexpr idx_t kTerminalRows = 40;
  static constexpr idx_t kRowsPerBox = 10'000;

  duckdb::ClientContext& context_;
  bool terminal_ = IsTerminal(stdout);
  duckdb::vector<std::string> names_;
  std::unique_ptr<duckdb::ColumnDataCollection> rows_;
};

// RFC 4180 with a header. NULL is an empty field, and the empty string is "".
class CsvPrinter : public Printer {
 public:
  explicit CsvPrinter(duckdb::ClientContext& context) : context_(context) {}

  void Begin(const duckdb::vector<std::string>& names, const duckdb::vector<LogicalType>&) override {
    for (const auto& name : names) {
      AppendField(name);
      pending_ += ',';
    }
    pending_.back() = '\n';
  }

  void Append(duckdb::DataChunk& rows) override {
    const auto texts = ColumnsAsText(context_, rows);
    std::vector<duckdb::VectorIterator<duckdb::string_t>> columns;
    columns.reserve(texts.size());
    for (const auto& text : texts) columns.emplace_back(text);
    for (idx_t row = 0; row < rows.size(); ++row) {
      for (const auto& column : columns) {
        if (const auto cell = column[row]; cell.IsValid()) {
          AppendField(ViewOf(cell.GetValue()));
        }
        pending_ += ',';
      }
      pending_.back() = '\n';
    }
    End();
  }

  void End() override { Print(std::exchange(pending_, {})); }

 private:
  void AppendField(std::string_view text) {
    if (!text.empty() && text.find_first_of(",\"\r\n") == std::string_view::npos) {
      pending_ += text;
      return;
    }
    pending_ += '"';
    for (const char letter : text) pending_.append(letter == '"' ? 2 : 1, letter);
    pending_ += '"';
  }

  duckdb::ClientContext& context_;
  std::string pending_;
};

// JSON has no NaN or Infinity, which DuckDB writes bare. They become strings, as in Spark's `to_json`.
std::string WithQuotedNonNumbers(std::string json) {
  if (json.find("NaN") == std::string::npos && json.find("Infinity") == std::string::npos) return json;
  std::string valid;
  bool is_in_string = false;
  for (std::string_view rest = json; !rest.empty();) {
    size_t length = is_in_string && rest.front() == '\\' ? 2 : 1;
    is_in_string ^= rest.front() == '"';
    const char* quote = "";
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (is_in_string || !rest.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    valid.append(quote).append(rest.substr(0, length)).append(quote);
    rest.remove_prefix(length);
  }
  return valid;
}

// An array with one object a line.
class JsonPrinter : public Printer {
 public:
  explicit JsonPrinter(duckdb::ClientContext& context) : context_(context) {}

  void Begin(const duckdb::vector<std::string>& names, const duckdb::vector<LogicalType>& types) override {
    auto keys = names;
    duckdb::QueryResult::DeduplicateColumns(keys);
    duckdb::child_list_t<LogicalType> members;
    for (idx_t i = 0; i < keys.size(); ++i) members.emplace_back(duckdb::Identifier(keys[i]), types[i]);
    row_type_ = LogicalType::STRUCT(std::move(members));
  }

  void Append(duckdb::DataChunk& rows) override {
    duckdb::Vector structs(row_type_, rows.size());
    auto& members = duckdb::StructVector::GetEntries(structs);
    rows.Flatten();
    for (idx_t i = 0; i < members.size(); ++i) members[i].Reference(rows.data[i]);
    duckdb::FlatVector::SetSize(structs, duckdb::count_t(rows.size()));
    duckdb::Vector objects(LogicalType::JSON(), rows.size());
    duckdb::VectorOperations::Cast(context_, structs, objects, rows.size());
    const auto values = objects.Values<duckdb::string_t>();
    std::string text;
    for (idx_t row = 0; row < rows.size(); ++row) {
      text += std::exchange(started_, true) ? ",\n" : "[";
      text += values[row].GetValue().GetString();
    }
    Print(WithQuotedNonNumbers(std::move(text)));
  }

  void End() override { Print(started_ ? "]\n" : "[]\n"); }

 private:
  duckdb::ClientContext& context_;
  LogicalType row_type_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Printer> MakePrinter(OutputFormat format, duckdb::ClientContext& context) {
  if (format == OutputFormat::kCsv) return std::make_unique<CsvPrinter>(context);
  if (format == OutputFormat::kJson) return std::make_unique<JsonPrinter>(context);
  return std::make_unique<BoxPrinter>(context);
}

std::vector<duckdb::Vector> ColumnsAsText(duckdb::ClientContext& context, duckdb::DataChunk& rows) {
  std::vector<duckdb::Vector> texts;
  texts.reserve(rows.ColumnCount());
  for (auto& column : rows.data) {
    duckdb::VectorOperations::Cast(context, column, texts.emplace_back(LogicalType::VARCHAR, rows.size()), rows.size());
  }
  return texts;
}

}  // namespace lakebed::cli
