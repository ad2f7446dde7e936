#pragma once

#include <string_view>

namespace lakebed::ui {

// The text of a file in page/, or null. The build generates this function.
const char* PageFile(std::string_view name);

}  // namespace lakebed::ui
