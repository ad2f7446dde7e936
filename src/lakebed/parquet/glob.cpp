#include "lakebed/parquet/glob.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "duckdb/function/scalar/string_common.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::parquet {
namespace {

bool NamesMatch(std::span<const std::string> names, std::span<const std::string> patterns) {
  if (patterns.empty() || names.empty()) return patterns.empty() && names.empty();
  if (patterns[0] == "**") {
    const auto rest = patterns.subspan(1);
    return rest.empty() || (names.size() >= rest.size() && NamesMatch(names.last(rest.size()), rest));
  }
  return duckdb::Glob(names[0].data(), names[0].size(), patterns[0].data(), patterns[0].size()) &&
         NamesMatch(names.subspan(1), patterns.subspan(1));
}

}  // namespace

std::vector<FileInfo> ExpandGlob(Storage& storage, const std::string& pattern) {
  const size_t fixed_end = pattern.rfind('/', pattern.find_first_of("*?["));
  const std::vector<std::string> patterns = duckdb::StringUtil::Split(pattern.substr(fixed_end + 1), '/');
  const auto crawls = std::ranges::count(patterns, "**");
  if (crawls > 1) throw Error(ErrorKind::kInvalidInput, "The pattern ", pattern, " may hold '**' only once");

  std::vector<FileInfo> files;
  storage.List(pattern.substr(0, fixed_end), {.recursive = patterns.size() > 1 || crawls > 0}, [&](FileInfo file) {
    const std::vector<std::string> names = duckdb::StringUtil::Split(file.path.substr(fixed_end + 1), '/');
    if (!file.is_directory && NamesMatch(names, patterns)) files.push_back(std::move(file));
  });
  std::ranges::sort(files, {}, &FileInfo::path);
  return files;
}

}  // namespace lakebed::parquet
