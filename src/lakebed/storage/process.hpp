#pragma once

#include <optional>
#include <string>

// What is behind `Runtime::ProcessName` and `Runtime::IsRunning`.
namespace lakebed {

std::string NameOfThisProcess();
std::optional<bool> IsProcessRunning(const std::string& name);

}  // namespace lakebed
