#pragma once

#include <memory>
#include <string>

#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/format.hpp"
#include "lakebed/table/sighting.hpp"

namespace lakebed::delta {

Sighting Look(Runtime& runtime, const std::string& root);

// Reads nothing yet; the table need not exist.
std::shared_ptr<Format> Open(Runtime& runtime, std::string root);

}  // namespace lakebed::delta
