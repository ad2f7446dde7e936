#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace lakebed {

// What `text` makes of each item, with the separator in between. `text` may be a pointer to a member.
template <typename Items, typename Text = std::identity>
std::string Join(const Items& items, std::string_view separator, const Text& text = {}) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined += std::exchange(before, separator);
    joined += std::invoke(text, item);
  }
  return joined;
}

// One of DuckDB's messages without the line of the query that it ends with, for a query that the user never saw.
inline std::string WithoutQuery(const std::string& message) {
  return message.ends_with('^') ? message.substr(0, message.rfind("\n\nLINE ")) : message;
}

}  // namespace lakebed
