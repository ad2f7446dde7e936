#pragma once

#include <memory>

#include "lakebed/catalog/registry.hpp"

namespace lakebed {

// An Iceberg REST catalog. Fetches its configuration at once.
std::shared_ptr<Registry> OpenRestRegistry(Runtime& runtime, const CatalogOptions& options);

}  // namespace lakebed
