#include "lakebed/storage/module.hpp"

#include <dlfcn.h>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

std::string FolderOfThisLibrary() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&FolderOfThisLibrary), &self);
  return std::string(ParentOf(self.dli_fname));
}

}  // namespace

const void* LoadModule(const std::string& name) {
  const std::string path = JoinPath(FolderOfThisLibrary(), "liblakebed_" + name + ".so");
  void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, "lakebed_module");
  if (entry == nullptr) {
    throw Error(ErrorKind::kUnsupported, "Cannot load a part of Lakebed: ", dlerror(), ". Install Lakebed again.");
  }
  return reinterpret_cast<const void* (*)()>(entry)();
}

}  // namespace lakebed
