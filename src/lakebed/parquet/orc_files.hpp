#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "lakebed/parquet/stored_file.hpp"
#include "lakebed/parquet/writer.hpp"
#include "lakebed/storage/module.hpp"

namespace lakebed::parquet {

// What the module in orc/ offers: Apache ORC's library behind the interfaces that Parquet files have.
struct OrcFiles {
  std::unique_ptr<StoredFile> (*open)(Storage& storage, const std::string& path, int64_t size);
  // Stores the field ids and types as Iceberg does. An empty `compression` is Iceberg's default, zlib.
  std::unique_ptr<DataWriter> (*create)(Storage& storage, const std::string& path, const Schema& schema,
                                        const std::string& compression);
};

inline const OrcFiles& LoadOrcFiles() {
  static const auto* files = static_cast<const OrcFiles*>(LoadModule("orc"));
  return *files;
}

}  // namespace lakebed::parquet
