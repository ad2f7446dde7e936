#include "lakebed/delta/paths.hpp"

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::delta {
namespace {

using duckdb::StringUtil;

// Whether the URI is a relative path that needs neither decoding nor tidying, as nearly all are.
bool IsPlainUri(std::string_view uri) {
  constexpr size_t kNone = std::string_view::npos;
  return !uri.empty() && uri[0] != '/' && uri[0] != '.' && uri.find('%') == kNone && uri.find(':') == kNone &&
         uri.find("/.") == kNone && uri.find("//") == kNone && uri.find('\0') == kNone;
}

std::string PercentDecoded(std::string_view uri) {
  std::string text;
  for (size_t i = 0; i < uri.size(); ++i) {
    if (uri[i] == '%' && i + 2 < uri.size() && StringUtil::CharacterIsHex(uri[i + 1]) &&
        StringUtil::CharacterIsHex(uri[i + 2])) {
      text += static_cast<char>(StringUtil::GetHexValue(uri[i + 1]) * 16 + StringUtil::GetHexValue(uri[i + 2]));
      i += 2;
    } else {
      text += uri[i];
    }
  }
  return text;
}

std::string_view RelativeTo(const std::string& root, std::string_view path) {
  return IsInside(path, root) ? path.substr(root.size() + (root.ends_with('/') ? 0 : 1)) : path;
}

}  // namespace

std::string PathOfUri(const std::string& root, std::string_view uri) {
  if (IsPlainUri(uri)) return JoinPath(root, uri);
  const std::string path = PercentDecoded(uri);
  if (path.empty() || path.find('\0') != std::string::npos) {
    throw Error(ErrorKind::kCorrupt, "The log of ", root, " is damaged: ", JsonQuote(uri), " is no file's path");
  }
  return CanonicalPath(IsAbsolutePath(uri) ? path : JoinPath(root, path));
}

std::string UriOfPath(const std::string& root, std::string_view path) {
  // What Java's URI leaves alone, since Spark compares these texts with its own.
  constexpr std::string_view kUnescaped = "/_-.~!$&'()*+,;=@";
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  const bool outside = !IsInside(path, root);
  std::string uri = outside && SchemeOf(path).empty() ? "file://" : "";
  for (const char character : RelativeTo(root, path)) {
    if (StringUtil::CharacterIsAlphaNumeric(character) || kUnescaped.find(character) != std::string_view::npos ||
        (outside && character == ':')) {
      uri += character;
    } else {
      const auto byte = static_cast<uint8_t>(character);
      uri += {'%', kHexDigits[byte >> 4], kHexDigits[byte & 15]};
    }
  }
  return uri;
}

void AppendPathKey(const std::string& root, std::string_view uri, std::string& key) {
  if (IsPlainUri(uri)) {
    key += uri;
  } else {
    key += RelativeTo(root, PathOfUri(root, uri));
  }
}

}  // namespace lakebed::delta
