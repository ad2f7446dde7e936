#pragma once

#include <string>

namespace lakebed {

// Loads liblakebed_NAME.so from beside this library, for good, and returns what its `lakebed_module` function does.
// Code that needs heavy libraries lies in such modules, so that a process that does not use them starts without them.
const void* LoadModule(const std::string& name);

}  // namespace lakebed
