#pragma once

#include <string>
#include <string_view>

namespace lakebed {

// The folder within a table where Lakebed keeps what no reader needs. Other engines ignore it.
inline constexpr std::string_view kOwnFolder = "_lakebed";

// One spelling for each file: `/a/b` for `file:/a/b`, `file:///a//b/` or a relative path, and `s3://` for `s3a://`.
// Resolves `.` and `..` as text. Decodes no percent signs.
std::string CanonicalPath(std::string_view path);
// Whether the text starts with `/` or with a scheme.
bool IsAbsolutePath(std::string_view path);
// Such as `s3`; empty for a local path.
std::string_view SchemeOf(std::string_view path);

std::string JoinPath(std::string_view directory, std::string_view name);
std::string_view ParentOf(std::string_view path);
std::string_view NameOf(std::string_view path);
// A glob pattern that matches this path alone.
std::string LiteralPattern(std::string_view path);
// Whether `path` lies below `directory`. Both are canonical.
bool IsInside(std::string_view path, std::string_view directory);

}  // namespace lakebed
