#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "lakebed/storage/system.hpp"

namespace lakebed::test {

// A new local directory, which is removed with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory() { std::filesystem::create_directory(path_); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code unused;
    std::filesystem::remove_all(path_, unused);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / ("lakebed-" + std::to_string(SystemRandom()));
};

}  // namespace lakebed::test
