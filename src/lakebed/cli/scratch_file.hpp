#pragma once

#include <fstream>
#include <string>
#include <string_view>

namespace lakebed::cli {

// A file in TMPDIR, which is deleted with this object.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  // The bytes can be read as soon as it returns.
  void Append(std::string_view bytes);
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::ofstream output_;
};

}  // namespace lakebed::cli
