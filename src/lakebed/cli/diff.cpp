#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/table_argument.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"
#include "utf8proc_wrapper.hpp"

namespace lakebed::cli {
namespace {

// Control characters would break the layout, and could give the terminal orders.
std::string Printable(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7f ? duckdb::StringUtil::Format("\\x%02X", code) : std::string(1, letter);
  }
  return result;
}

// One line a row: + inserted, - deleted, < before an update and > after it. The last column is `_change_type`, and
// each row before an update comes right before its counterpart.
class DiffPrinter : public Printer {
 public:
  explicit DiffPrinter(duckdb::ClientContext& context) : context_(context) {}

  void Begin(const duckdb::vector<std::string>& names, const duckdb::vector<duckdb::LogicalType>&) override {
    auto& header = pending_.emplace_back();
    for (const auto& name : names) header.push_back(Printable(name));
    widths_.resize(names.size() - 1);
  }

  void Append(duckdb::DataChunk& rows) override {
    const auto texts = ColumnsAsText(context_, rows);
    for (duckdb::idx_t row = 0; row < rows.size(); ++row) {
      auto& cells = pending_.emplace_back();
      for (const auto& column : texts) cells.push_back(Printable(column.GetValue(row).ToString()));
    }
    if (pending_.back().back() != "update_preimage") End();
  }

  void End() override {
    for (const auto& row : pending_) {
      for (size_t i = 0; i < widths_.size(); ++i) {
        widths_[i] = std::clamp(duckdb::Utf8Proc::RenderWidth(row[i]), widths_[i], kMaxPadding);
      }
    }
    std::string text;
    for (size_t i = 0; i < pending_.size(); ++i) {
      const auto& row = pending_[i];
      const auto& type = row.back();
      text += type == "insert"             ? Line("+", Style::kGreen, row)
              : type == "delete"           ? Line("-", Style::kRed, row)
              : type == "update_preimage"  ? Line("<", Style::kRed, row, &pending_.at(i + 1))
              : type == "update_postimage" ? Line(">", Style::kGreen, row, &pending_.at(i - 1))
                                           : Line(" ", Style::kBold, row);
    }
    pending_.clear();
    Print(text);
  }

 private:
  using Row = std::vector<std::string>;
  static constexpr size_t kMaxPadding = 40;

  std::string Line(const char* mark, Style style, const Row& row, const Row* counterpart = nullptr) const {
    std::string line = Styled(style, mark);
    size_t padding = 0;
    for (size_t i = 0; i < widths_.size(); ++i) {
      const bool unchanged = counterpart != nullptr && (*counterpart)[i] == row[i];
      line += std::string(padding + 2, ' ') + Styled(unchanged ? Style::kPlain : style, row[i]);
      padding = widths_[i] - std::min(widths_[i], duckdb::Utf8Proc::RenderWidth(row[i]));
    }
    return line + "\n";
  }

  duckdb::ClientContext& context_;
  std::vector<size_t> widths_;
  std::vector<Row> pending_;
};

struct DiffArguments {
  std::string table;
  std::string from;
  std::optional<std::string> to;
  std::vector<std::string> key;
};

int RunDiff(const DiffArguments& given, const Options& options) {
  Session session(options);
  std::string call = "table_diff(" + duckdb::SQLString(given.table) + ", " + duckdb::SQLString(given.from);
  if (given.to) call += ", " + duckdb::SQLString(*given.to);
  if (!given.key.empty()) {
    const duckdb::vector<duckdb::Value> key(given.key.begin(), given.key.end());
    call += ", key => " + duckdb::Value::LIST(key).ToSQLString();
  }
  session.Rows("CREATE TEMP TABLE lakebed_diff AS FROM " + call + ")");

  const auto counts = session.Rows(
      "SELECT count(*) FILTER (_change_type = 'insert'), count(*) FILTER (_change_type = 'delete'), "
      "count(*) FILTER (_change_type = 'update_postimage'), count(*) FROM temp.lakebed_diff")[0];
  const std::string summary = Concat(counts[0], " inserted, ", counts[1], " deleted, ", counts[2], " updated");
  // `update_preimage` sorts above `update_postimage`.
  const std::string rows = "FROM temp.lakebed_diff ORDER BY " +
                           (given.key.empty() ? "ALL" : ColumnListSql(given.key) + ", _change_type DESC");
  if (options.format != OutputFormat::kBox) {
    PrintNote(summary);
    session.Run(rows);
    return 0;
  }
  Print(summary + "\n");
  if (counts[3].GetValue<int64_t>() > 0) {
    DiffPrinter printer(*session.connection().context);
    session.Run(rows, printer);
  }
  return 0;
}

}  // namespace

Action DefineDiff(CLI::App& command) {
  auto given = std::make_shared<DiffArguments>();
  command.add_option("TABLE", given->table, "A name or a path")->required();
  command.add_option("FROM", given->from, "A version, a time, a branch or a tag")->required();
  command.add_option("TO", given->to, "Likewise; the current version by default");
  command.add_option("-k,--key", given->key, "The columns that identify a row, to show updates")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("COLUMN,...");
  command.footer("Marks: + inserted, - deleted, < before an update, > after it.");
  return [given](const Options& options) { return RunDiff(*given, options); };
}

}  // namespace lakebed::cli
