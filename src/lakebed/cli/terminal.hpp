#pragma once

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "duckdb/main/connection.hpp"

namespace lakebed::cli {

bool IsTerminal(FILE* stream);

// Writes to standard output. Throws if that fails, so that a full disk does not pass for a short result.
void Print(std::string_view text);
// Writes one line to standard error.
void PrintNote(std::string_view text);

// The values are ANSI codes.
enum class Style : uint8_t { kPlain = 0, kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kCyan = 36 };

// The text in that style where the stream is a terminal and NO_COLOR is not set; otherwise the text.
std::string Styled(Style style, std::string_view text, FILE* stream = stdout);

// While it lives, Ctrl-C interrupts the connection's statement instead of ending the process. A second one ends it.
class InterruptScope {
 public:
  explicit InterruptScope(duckdb::Connection& connection);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  // Throws DuckDB's interrupt exception if Ctrl-C was pressed. DuckDB itself forgets one that falls between statements.
  void Check() const;

 private:
  struct sigaction previous_{};
};

}  // namespace lakebed::cli
