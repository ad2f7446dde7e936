#include "lakebed/cli/line_editor.hpp"

#include <histedit.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::cli {
namespace {

constexpr int kHistoryEntries = 2000;
constexpr size_t kMostListedWords = 60;

volatile sig_atomic_t entry_cancelled = 0;

History* NewHistory() {
  History* entries = history_init();
  HistEvent event;
  history(entries, &event, H_SETSIZE, kHistoryEntries);
  history(entries, &event, H_SETUNIQUE, 1);
  return entries;
}

bool IsWordByte(char byte) {
  return duckdb::StringUtil::CharacterIsAlphaNumeric(byte) || byte == '_' || static_cast<unsigned char>(byte) > 127;
}

// As far as all the words agree, ignoring case, in whole characters.
std::string CommonStart(const std::vector<std::string>& words) {
  const auto same = [](char left, char right) { return std::tolower(left & 0xFF) == std::tolower(right & 0xFF); };
  const std::string& first = words.front();
  size_t length = first.size();
  for (const std::string& word : words) {
    length = std::min<size_t>(length, std::ranges::mismatch(first, word, same).in1 - first.begin());
  }
  while (length > 0 && (first[length] & 0xC0) == 0x80) --length;
  return first.substr(0, length);
}

}  // namespace

struct LineEditor::State {
  static State& Of(EditLine* editor) {
    void* state = nullptr;
    el_get(editor, EL_CLIENTDATA, &state);
    return *static_cast<State*>(state);
  }
  static std::string_view BeforeCursor(EditLine* editor) {
    const LineInfo* line = el_line(editor);
    return {line->buffer, line->cursor};
  }
  static std::string_view AfterCursor(EditLine* editor) {
    const LineInfo* line = el_line(editor);
    return {line->cursor, line->lastchar};
  }

  static char* Prompt(EditLine* editor) { return Of(editor).prompt.data(); }

  // A function of ours cannot call one of libedit's, so these push a key that is bound to it.
  static unsigned char OnEnter(EditLine* editor, int /*key*/) {
    const LineInfo* line = el_line(editor);
    if (Of(editor).is_whole({line->buffer, line->lastchar})) {
      el_push(editor, "\x18\x01");
      return CC_NORM;
    }
    el_insertstr(editor, "\n");
    return CC_REFRESH;
  }
  static unsigned char OnUp(EditLine* editor, int /*key*/) {
    el_push(editor, BeforeCursor(editor).find('\n') == std::string_view::npos ? "\x10" : "\x18\x02");
    return CC_NORM;
  }
  static unsigned char OnDown(EditLine* editor, int /*key*/) {
    el_push(editor, AfterCursor(editor).find('\n') == std::string_view::npos ? "\x0e" : "\x18\x05");
    return CC_NORM;
  }

  static unsigned char OnTab(EditLine* editor, int /*key*/) {
    const std::string_view before = BeforeCursor(editor);
    const std::string word(std::find_if_not(before.rbegin(), before.rend(), IsWordByte).base(), before.end());
    // So that pasted text keeps its tabs.
    if (word.empty()) return el_insertstr(editor, "\t") == 0 ? CC_REFRESH : CC_ERROR;
    const std::vector<std::string> words = Of(editor).complete(word);
    if (words.empty()) return CC_REFRESH_BEEP;
    if (const std::string start = CommonStart(words); words.size() == 1 || start.size() > word.size()) {
      el_deletestr(editor,
                   static_cast<int>(std::ranges::count_if(word, [](char byte) { return (byte & 0xC0) != 0x80; })));
      el_insertstr(editor, start.c_str());
      return CC_REFRESH;
    }
    std::string list = "\n";
    for (size_t index = 0; index < std::min(words.size(), kMostListedWords); ++index) list += words[index] + "  ";
    std::fputs((list + (words.size() > kMostListedWords ? "...\n" : "\n")).c_str(), stdout);
    return CC_REDISPLAY;
  }

  std::string history_file;
  IsWhole is_whole;
  Complete complete;
  std::string prompt;
  std::unique_ptr<History, void (*)(History*)> entries{NewHistory(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor{nullptr, el_end};
};

LineEditor::LineEditor(std::string history_file, IsWhole is_whole, Complete complete)
    : state_(new State{std::move(history_file), std::move(is_whole), std::move(complete)}) {
  // SQL is UTF-8 whatever the locale, and the bundled ncurses looks for terminals where it was built.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", /*overwrite=*/0);
  state_->editor.reset(el_init("lakebed", stdin, stdout, stderr));
  EditLine* editor = state_->editor.get();
  if (editor == nullptr) throw Error(ErrorKind::kStorage, "Cannot set up the terminal. Use -c or -f instead.");
  el_set(editor, EL_CLIENTDATA, state_.get());
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_PROMPT, State::Prompt);
  el_set(editor, EL_HIST, history, state_->entries.get());
  el_set(editor, EL_ADDFN, "lakebed-enter", "Run the entry, or continue it", State::OnEnter);
  el_set(editor, EL_ADDFN, "lakebed-up", "Go up in the entry, or in the history", State::OnUp);
  el_set(editor, EL_ADDFN, "lakebed-down", "Go down in the entry, or in the history", State::OnDown);
  el_set(editor, EL_ADDFN, "lakebed-complete", "Complete the word", State::OnTab);
  for (const auto& [key, function] : {std::pair{"^X^A", "ed-newline"},
                                      {"^X^B", "ed-prev-line"},
                                      {"^X^E", "ed-next-line"},
                                      {"^J", "lakebed-enter"},
                                      {"^M", "lakebed-enter"},
                                      {"\\e[A", "lakebed-up"},
                                      {"\\eOA", "lakebed-up"},
                                      {"\\e[B", "lakebed-down"},
                                      {"\\eOB", "lakebed-down"},
                                      {"^I", "lakebed-complete"},
                                      {"^R", "em-inc-search-prev"},
                                      {"^W", "ed-delete-prev-word"},
                                      {"\\e[3~", "ed-delete-next-char"},
                                      {"\\e[1;5C", "em-next-word"},
                                      {"\\e[1;5D", "ed-prev-word"}}) {
    el_set(editor, EL_BIND, key, function, nullptr);
  }
  HistEvent event;
  history(state_->entries.get(), &event, H_LOAD, state_->history_file.c_str());
}

LineEditor::~LineEditor() = default;

std::optional<std::string> LineEditor::Read(const std::string& prompt) {
  state_->prompt = prompt;
  struct sigaction cancel{};
  struct sigaction previous{};
  cancel.sa_handler = [](int) { entry_cancelled = 1; };
  entry_cancelled = 0;
  sigaction(SIGINT, &cancel, &previous);
  int length = 0;
  el_resize(state_->editor.get());
  const char* entry = el_gets(state_->editor.get(), &length);
  sigaction(SIGINT, &previous, nullptr);
  if (entry != nullptr && entry_cancelled == 0) return entry;
  Print("\n");
  return entry_cancelled != 0 ? std::optional<std::string>("") : std::nullopt;
}

void LineEditor::Remember(const std::string& entry, bool for_good) {
  HistEvent event;
  history(state_->entries.get(), &event, H_ENTER, entry.c_str());
  if (!for_good || state_->history_file.empty()) return;
  // Read anew, to keep what other shells have added.
  const std::unique_ptr<History, void (*)(History*)> stored(NewHistory(), history_end);
  history(stored.get(), &event, H_LOAD, state_->history_file.c_str());
  history(stored.get(), &event, H_ENTER, entry.c_str());
  history(stored.get(), &event, H_SAVE, state_->history_file.c_str());
}

}  // namespace lakebed::cli
