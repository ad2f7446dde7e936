#include <chrono>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "duckdb/common/error_data.hpp"
#include "duckdb/common/string_util.hpp"
#include "lakebed/cli/commands.hpp"
#include "lakebed/cli/line_editor.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/cli/vocabulary.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/release.hpp"

namespace lakebed::cli {
namespace {

using duckdb::StringUtil;

constexpr const char* kShellHelp =
    R"help(End a statement with ; and Enter. Tab completes, Ctrl-R searches the history, Ctrl-C cancels.

  .tables                 List the tables
  .format box|csv|json    Choose how results are printed
  .timer on|off           Show how long each entry takes
  .quit                   Leave; so does Ctrl-D

  DESCRIBE HISTORY orders;
  FROM orders VERSION AS OF 14;
  FROM table_diff('orders', 14, 15, key => ['id']);
  UNDO TABLE orders VERSION 15;
)help";

std::string Stripped(std::string text) {
  StringUtil::Trim(text);
  return text;
}

// What closes the string, name or comment that starts the text, and the length of what opens it. Empty if none does.
std::pair<std::string_view, size_t> QuotationAt(std::string_view text) {
  if (text.starts_with("--")) return {"\n", 2};
  if (text.starts_with("/*")) return {"*/", 2};
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`') return {text.substr(0, 1), 1};
  const auto is_tag = [](char letter) { return StringUtil::CharacterIsAlpha(letter) || letter == '_'; };
  const auto end = static_cast<size_t>(std::find_if_not(text.begin() + 1, text.end(), is_tag) - text.begin());
  if (text[0] == '$' && end < text.size() && text[end] == '$') return {text.substr(0, end + 1), end + 1};
  return {};
}

// Whether the text has nothing after its last semicolon but spaces and comments.
bool EndsStatement(const std::string& entry) {
  const std::string text = entry + '\n';
  bool is_ended = true;
  for (size_t at = 0; at < text.size();) {
    const auto [closer, length] = QuotationAt(std::string_view(text).substr(at));
    if (closer.empty()) {
      if (!StringUtil::CharacterIsSpace(text[at])) is_ended = text[at] == ';';
      ++at;
      continue;
    }
    const bool has_escapes = closer == "'" && at > 0 && std::tolower(text[at - 1] & 0xFF) == 'e' &&
                             (at == 1 || !StringUtil::CharacterIsAlphaNumeric(text[at - 2]));
    for (at += length; text.compare(at, closer.size(), closer) != 0; at += has_escapes && text[at] == '\\' ? 2 : 1) {
      if (at + 2 >= text.size() && closer != "\n") return false;
    }
    at += closer.size();
    is_ended = is_ended && (closer == "\n" || closer == "*/");
  }
  return is_ended;
}

// The entry as a command of the shell's own, or empty.
std::string DotCommand(const std::string& entry) {
  std::string text = StringUtil::Lower(Stripped(entry));
  if (text.ends_with(';')) text.pop_back();
  if (text == "quit" || text == "exit" || text == "help") return "." + text;
  return text.starts_with('.') ? text : "";
}

bool MayHoldSecret(const std::string& entry) {
  const std::string text = StringUtil::Lower(entry);
  const auto has = [&](const char* word) { return text.find(word) != std::string::npos; };
  return has("secret") || has("password") || has("token") || has("credential") ||
         (has("://") && (has("@") || has("?")));
}

std::string HistoryFile() {
  if (const char* file = std::getenv("LAKEBED_HISTORY")) return file;
  const char* home = std::getenv("HOME");
  return home != nullptr ? Concat(home, "/.lakebed_history") : "";
}

class Shell {
 public:
  explicit Shell(const Options& options)
      : session_(options),
        vocabulary_(session_),
        editor_(
            HistoryFile(), [](const std::string& entry) { return !DotCommand(entry).empty() || EndsStatement(entry); },
            [this](const std::string& word) { return vocabulary_.Complete(word); }) {
    session_.Run("SET enable_progress_bar = true; SET progress_bar_time = 1000");
  }

  void Run() {
    while (const auto typed = editor_.Read(session_.connection().HasActiveTransaction() ? "lakebed*> " : "lakebed> ")) {
      const std::string entry = Stripped(*typed);
      if (entry.empty()) continue;
      editor_.Remember(entry, !MayHoldSecret(entry));
      const std::string command = DotCommand(entry);
      if (command == ".quit" || command == ".exit") break;
      try {
        command.empty() ? RunSql(entry) : RunCommand(command);
      } catch (const std::exception& exception) {
        const duckdb::ErrorData error(exception);
        const bool is_cancelled = error.Type() == duckdb::ExceptionType::INTERRUPT;
        PrintNote(is_cancelled ? "\nInterrupted." : Styled(Style::kRed, error.Message(), stderr));
      }
    }
    if (session_.connection().HasActiveTransaction()) PrintNote("The open transaction was rolled back.");
  }

 private:
  void RunSql(const std::string& entry) {
    vocabulary_.Forget();
    const auto start = std::chrono::steady_clock::now();
    session_.Run(entry);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    if (shows_time_) Print(Styled(Style::kDim, StringUtil::Format("%.3f s", seconds.count())) + "\n");
  }

  void RunCommand(const std::string& command) {
    static const std::map<std::string, OutputFormat> formats = {{".format box", OutputFormat::kBox},
                                                                {".format csv", OutputFormat::kCsv},
                                                                {".format json", OutputFormat::kJson}};
    if (const auto format = formats.find(command); format != formats.end()) {
      session_.set_format(format->second);
    } else if (command == ".timer on" || command == ".timer off") {
      shows_time_ = command.ends_with("on");
    } else if (command == ".tables") {
      session_.Run("SHOW TABLES");
    } else if (command == ".help") {
      Print(kShellHelp);
    } else {
      throw Error(ErrorKind::kInvalidInput, "There is no command ", command, ". .help lists those there are.");
    }
  }

  Session session_;
  Vocabulary vocabulary_;
  LineEditor editor_;
  bool shows_time_ = false;
};

}  // namespace

int RunShell(const Options& options) {
  Shell shell(options);
  Print(Concat("Lakebed ", kRelease, ". End a statement with ; and type .help for more.\n"));
  shell.Run();
  return 0;
}

}  // namespace lakebed::cli
