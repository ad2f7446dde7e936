#include "lakebed/cli/scratch_file.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "lakebed/model/error.hpp"

namespace lakebed::cli {

ScratchFile::ScratchFile() : path_(std::filesystem::temp_directory_path() / "lakebed-import-XXXXXX") {
  // If this fails, so does every `Append`.
  if (const int descriptor = mkstemp(path_.data()); descriptor >= 0) {
    close(descriptor);
    output_.open(path_, std::ios::binary);
  }
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

void ScratchFile::Append(std::string_view bytes) {
  if (!output_.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush()) {
    throw Error(ErrorKind::kStorage, "Cannot copy the input to ", path_, ". Set TMPDIR to a folder with room.");
  }
}

}  // namespace lakebed::cli
