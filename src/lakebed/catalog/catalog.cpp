#include "lakebed/catalog/catalog.hpp"

#include "lakebed/catalog/directory_catalog.hpp"

namespace lakebed {

std::unique_ptr<Catalog> OpenCatalog(Runtime& runtime, const CatalogOptions& options) {
  return OpenDirectoryCatalog(runtime, options);
}

std::string DisplayAddress(const std::string& address) { return address; }

}  // namespace lakebed
