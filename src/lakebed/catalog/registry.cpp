#include "lakebed/catalog/registry.hpp"

#include <algorithm>
#include <cctype>

#include "lakebed/storage/path.hpp"

namespace lakebed {

std::vector<std::string> LevelsOf(const std::string& schema) {
  std::vector<std::string> levels(1);
  for (const char letter : schema) {
    if (letter == '.') {
      levels.emplace_back();
    } else {
      levels.back() += letter;
    }
  }
  return levels;
}

std::string PlainFolderName(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
  return name;
}

std::string UniqueFolder(Runtime& runtime, const std::string& parent, const std::string& table) {
  std::string suffix = runtime.NewUuid();
  std::erase(suffix, '-');
  return JoinPath(parent, PlainFolderName(table) + "-" + suffix);
}

}  // namespace lakebed
