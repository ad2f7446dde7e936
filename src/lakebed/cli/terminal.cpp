#include "lakebed/cli/terminal.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "lakebed/model/error.hpp"

namespace lakebed::cli {
namespace {

std::atomic<duckdb::Connection*> interruptible_connection = nullptr;
std::atomic<bool> interrupt_requested = false;

void OnInterrupt(int /*signal*/) {
  interrupt_requested = true;
  if (auto* connection = interruptible_connection.load()) connection->Interrupt();
}

}  // namespace

bool IsTerminal(FILE* stream) { return isatty(fileno(stream)) == 1; }

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(ErrorKind::kStorage, "Cannot write to standard output: ", std::strerror(errno));
  }
}

void PrintNote(std::string_view text) { std::fputs(Concat(text, "\n").c_str(), stderr); }

std::string Styled(Style style, std::string_view text, FILE* stream) {
  const char* no_color = std::getenv("NO_COLOR");
  if (style == Style::kPlain || (no_color != nullptr && *no_color != '\0') || !IsTerminal(stream)) {
    return std::string(text);
  }
  return Concat("\033[", static_cast<int>(style), "m", text, "\033[0m");
}

InterruptScope::InterruptScope(duckdb::Connection& connection) {
  interrupt_requested = false;
  interruptible_connection = &connection;
  struct sigaction action{};
  action.sa_handler = OnInterrupt;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, &previous_);
}

InterruptScope::~InterruptScope() {
  sigaction(SIGINT, &previous_, nullptr);
  interruptible_connection = nullptr;
}

void InterruptScope::Check() const {
  if (interrupt_requested) throw duckdb::InterruptException();
}

}  // namespace lakebed::cli
