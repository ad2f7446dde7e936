#include "lakebed/storage/storage.hpp"

#include "lakebed/model/error.hpp"

namespace lakebed {

void Storage::Copy(const std::string& from, const std::string& to) {
  const std::optional<std::string> bytes = Read(from, INT64_MAX);
  if (!bytes) {
    throw Error(ErrorKind::kCorrupt, "The file ", from, " is missing");
  }
  Replace(to, *bytes);
}

void Storage::Move(const std::string& from, const std::string& to) {
  throw Error(ErrorKind::kUnsupported, "The store cannot rename the folder ", from);
}

void Storage::Write(const std::string& path, std::string_view bytes) {
  const std::unique_ptr<OutputFile> file = Create(path);
  file->Append(bytes);
  file->Close();
}

}  // namespace lakebed
