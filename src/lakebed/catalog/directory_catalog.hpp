#pragma once

#include <memory>

#include "lakebed/catalog/catalog.hpp"

namespace lakebed {

// The catalog whose tables are the folders `ADDRESS/schema/table`, on a disk or an object store.
std::unique_ptr<Catalog> OpenDirectoryCatalog(Runtime& runtime, const CatalogOptions& options);

}  // namespace lakebed
