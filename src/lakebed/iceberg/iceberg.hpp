#pragma once

#include <memory>
#include <string>

#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/format.hpp"
#include "lakebed/table/sighting.hpp"

namespace lakebed::iceberg {

// A table is there if the folder holds Iceberg metadata files, or the path names one.
Sighting Look(Runtime& runtime, const std::string& path);

// A table's folder, or one of its metadata files for reading only. Reads nothing yet; the table need not exist.
std::shared_ptr<Format> Open(Runtime& runtime, std::string path);

// Says in the table's folder that a catalog has adopted it. By path it is read-only from then on.
void HandOverToCatalog(Runtime& runtime, const std::string& root);
bool WasHandedOver(Runtime& runtime, const std::string& root);

// A table whose current metadata a catalog names. If it does not exist, it will be created at `new_root`.
std::shared_ptr<Format> Open(Runtime& runtime, std::shared_ptr<Registration> registration, std::string new_root);

}  // namespace lakebed::iceberg
