#include "lakebed/storage/storage.hpp"

namespace lakebed {

void Storage::Write(const std::string& path, std::string_view bytes) {
  const std::unique_ptr<OutputFile> file = Create(path);
  file->Append(bytes);
  file->Close();
}

}  // namespace lakebed
