#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lakebed::cli {

// Reads entries of any number of lines from the terminal, with editing and history. Only one may exist at a time.
class LineEditor {
 public:
  // Whether Enter ends the entry, or starts another line of it.
  using IsWhole = std::function<bool(const std::string& entry)>;
  // The words that could replace the one that has been begun.
  using Complete = std::function<std::vector<std::string>(const std::string& word)>;

  // `history_file` may be empty.
  LineEditor(std::string history_file, IsWhole is_whole, Complete complete);
  ~LineEditor();

  // Empty after Ctrl-C, and nothing at the end of the input.
  std::optional<std::string> Read(const std::string& prompt);
  // With `for_good`, also for later sessions.
  void Remember(const std::string& entry, bool for_good);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakebed::cli
