#pragma once

#include <memory>
#include <string>

#include "lakebed/parquet/orc_files.hpp"

// The members of `OrcFiles`.
namespace lakebed {

std::unique_ptr<parquet::StoredFile> OpenOrcFile(Storage& storage, const std::string& path, int64_t size);
std::unique_ptr<parquet::DataWriter> CreateOrcFile(Storage& storage, const std::string& path, const Schema& schema,
                                                   const std::string& compression);

}  // namespace lakebed
