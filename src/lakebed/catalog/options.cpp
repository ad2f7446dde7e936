#include "lakebed/catalog/options.hpp"

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed {

std::string OptionOr(const CatalogOptions& options, const std::string& key, const std::string& fallback) {
  const auto found = options.options.find(key);
  return found == options.options.end() ? fallback : found->second;
}

void AllowOptions(const CatalogOptions& options, std::string_view kind, std::initializer_list<std::string_view> keys) {
  using duckdb::StringUtil;
  for (const auto& [key, value] : options.options) {
    if (std::ranges::find(keys, key) == keys.end()) {
      std::string known = "TYPE, READ_ONLY";
      for (const std::string_view allowed : keys) {
        known += ", " + StringUtil::Upper(std::string(allowed));
      }
      throw Error(ErrorKind::kInvalidInput, kind, " has no option ", StringUtil::Upper(key), ". It takes ", known, ".");
    }
    if (value.empty() || std::ranges::any_of(value, [](unsigned char byte) { return byte < ' '; })) {
      throw Error(ErrorKind::kInvalidInput, "The option ", StringUtil::Upper(key),
                  " is empty, or holds a line break or another control character.");
    }
  }
}

}  // namespace lakebed
