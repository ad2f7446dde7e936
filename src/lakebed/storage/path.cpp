#include "lakebed/storage/path.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "duckdb/common/string_util.hpp"

namespace lakebed {
namespace {

// The text before `:/`, if it is spelt like a scheme.
std::string_view WrittenScheme(std::string_view path) {
  const auto end = std::ranges::find_if_not(
      path, [](unsigned char letter) { return std::isalnum(letter) || letter == '+' || letter == '-'; });
  const size_t length = end - path.begin();
  return path.substr(length).starts_with(":/") ? path.substr(0, length) : std::string_view();
}

// Appends `/name` for each segment. `..` never removes what `result` held before.
void AppendSegments(std::string& result, std::string_view path) {
  const size_t fixed = result.size();
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), segment.size() + 1));
    if (segment == "..") {
      result.resize(result.size() > fixed ? result.rfind('/') : fixed);
    } else if (!segment.empty() && segment != ".") {
      result.append("/").append(segment);
    }
  }
}

}  // namespace

std::string CanonicalPath(std::string_view path) {
  if (!IsAbsolutePath(path)) {
    return CanonicalPath(JoinPath(std::filesystem::current_path().native(), path));
  }
  std::string result;
  result.reserve(path.size());
  if (const std::string_view written = WrittenScheme(path); !written.empty()) {
    const std::string scheme = duckdb::StringUtil::Lower(std::string(written));
    path.remove_prefix(written.size() + 1);
    if (scheme != "file") {
      // Hadoop writes `hdfs:/a` for a path on the default cluster.
      path.remove_prefix(path.starts_with("//") ? 2 : scheme == "hdfs" ? 0 : 1);
      const std::string_view authority = path.substr(0, path.find('/'));
      result.append(scheme == "s3a" || scheme == "s3n" ? "s3"
                    : scheme == "gcs"                  ? "gs"
                                                       : scheme)
          .append("://")
          .append(authority);
      path.remove_prefix(authority.size());
    } else if (constexpr std::string_view kThisHost = "//localhost/"; path.starts_with(kThisHost)) {
      path.remove_prefix(kThisHost.size());
    }
  }
  AppendSegments(result, path);
  return result.empty() ? "/" : result;
}

bool IsAbsolutePath(std::string_view path) { return path.starts_with('/') || !WrittenScheme(path).empty(); }

std::string_view SchemeOf(std::string_view path) {
  const std::string_view scheme = WrittenScheme(path);
  return scheme == "file" ? std::string_view() : scheme;
}

std::string JoinPath(std::string_view directory, std::string_view name) {
  std::string path;
  path.reserve(directory.size() + name.size() + 1);
  path.append(directory).append(directory.ends_with('/') ? "" : "/").append(name);
  return path;
}

std::string_view ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) {
    return {};
  }
  if (path.substr(0, slash).ends_with(":/") && !path.starts_with('/')) {
    return path;  // A bucket is its own parent, as `/` is.
  }
  return path.substr(0, std::max<size_t>(slash, 1));
}

std::string_view NameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string LiteralPattern(std::string_view path) {
  std::string pattern;
  for (const char letter : path) {
    pattern += letter == '*' || letter == '?' || letter == '[' ? std::string{'[', letter, ']'} : std::string{letter};
  }
  return pattern;
}

bool IsInside(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && path.starts_with(directory) &&
         (directory.ends_with('/') || path[directory.size()] == '/');
}

}  // namespace lakebed
