#pragma once

#include <string>
#include <string_view>

namespace lakebed::delta {

// The log names a file by a URI, relative to the table's `root` or absolute. These turn one into a canonical path and
// back.
std::string PathOfUri(const std::string& root, std::string_view uri);
std::string UriOfPath(const std::string& root, std::string_view path);

// Appends a text that is the same for all URIs of one file.
void AppendPathKey(const std::string& root, std::string_view uri, std::string& key);

}  // namespace lakebed::delta
