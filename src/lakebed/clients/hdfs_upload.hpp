#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lakebed/clients/webhdfs.hpp"
#include "lakebed/storage/storage.hpp"

// The ways to write a file; see `Storage` for what each promises. HDFS shows a file while it is being written, so
// each writes under a hidden name, which no other attempt uses, and then renames.
namespace lakebed {

void PutHdfsFile(HdfsCluster& cluster, const std::string& path, std::string_view bytes);
std::unique_ptr<OutputFile> CreateHdfsFile(std::shared_ptr<HdfsCluster> cluster, std::string path);
Outcome CreateHdfsFileIfAbsent(HdfsCluster& cluster, const std::string& path, std::string_view bytes);

}  // namespace lakebed
