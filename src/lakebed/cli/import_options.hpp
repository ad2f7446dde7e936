#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lakebed::cli {

// How `lakebed import` reads text. Where a file is ambiguous and the option that settles it is unset, it stops.
struct ReadingOptions {
  // For CSV.
  std::string delimiter;
  std::string escape = "\"";
  std::string encoding = "utf-8";
  int64_t skip = 0;
  std::optional<int64_t> footer;
  bool header = false;
  std::vector<std::string> names;
  std::string decimal;
  std::string thousands;

  // Also for the strings of JSON.
  std::vector<std::string> nulls;
  std::vector<std::string> date_formats;
  std::string time_zone;
};

}  // namespace lakebed::cli
