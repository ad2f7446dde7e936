#pragma once

#include <functional>

#include "lakebed/cli/session.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace lakebed::cli {

// Runs a command whose arguments have been parsed, and returns the exit status.
using Action = std::function<int(const Options&)>;

// Each declares one sub-command's arguments and help on `command`. main.cpp lists them.
Action DefineHistory(CLI::App& command);
Action DefineDiff(CLI::App& command);
Action DefineUndo(CLI::App& command);
Action DefineVerify(CLI::App& command);
Action DefineImport(CLI::App& command);
Action DefineUi(CLI::App& command);
Action DefineDemo(CLI::App& command);

// The interactive shell, on the terminal. Returns the exit status.
int RunShell(const Options& options);

}  // namespace lakebed::cli
