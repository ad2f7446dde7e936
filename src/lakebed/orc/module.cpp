#include "lakebed/orc/module.hpp"

extern "C" const void* lakebed_module() {
  using namespace lakebed;
  static constexpr parquet::OrcFiles kOrcFiles = {.open = OpenOrcFile, .create = CreateOrcFile};
  return &kOrcFiles;
}
