#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "lakebed/catalog/catalog.hpp"

namespace lakebed {

std::string OptionOr(const CatalogOptions& options, const std::string& key, const std::string& fallback = "");
// Refuses any other option, and an empty value. `kind` is such as "A REST catalog".
void AllowOptions(const CatalogOptions& options, std::string_view kind, std::initializer_list<std::string_view> keys);

}  // namespace lakebed
