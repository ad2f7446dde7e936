#include "lakebed/delta/symlink_manifest.hpp"

#include <map>
#include <string>
#include <vector>

#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/partition_path.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::delta {
namespace {

void CheckColumnsHaveTheirNames(const DeltaSnapshot& snapshot) {
  snapshot.metadata().schema.Visit([&](const Field& field) {
    if (field.FileName() == field.name) return;
    throw Error(ErrorKind::kUnsupported, "The table at ", snapshot.folder().root(), " stores column ", field.name,
                " under another name, so a reader of its bare files would not find it. Copy the table with CREATE "
                "TABLE ... AS, and generate the copy's manifest.");
  });
}

// The content of each manifest, by its path.
std::map<std::string, std::string> SymlinkManifestsOf(const DeltaSnapshot& snapshot, const std::string& folder) {
  const TableMetadata& metadata = snapshot.metadata();
  std::map<std::string, std::string> manifests;
  if (metadata.spec.fields.empty()) manifests[JoinPath(folder, "manifest")];
  for (const DataFile& file : snapshot.Files(FileFilter())) {
    if (!file.deletes_id.empty()) {
      throw Error(ErrorKind::kUnsupported, "The table at ", snapshot.folder().root(),
                  " has deletion vectors, so a reader of its bare files would see deleted rows. Run REORG TABLE ... "
                  "APPLY (PURGE) first, and set delta.enableDeletionVectors to false to keep it so.");
    }
    std::string directory = folder;
    for (size_t position = 0; position < file.partition.size(); ++position) {
      const std::string& column = metadata.schema.Find(metadata.spec.fields.at(position).source_id)->name;
      directory = JoinPath(directory, PartitionDirectory(column, PartitionText(file.partition[position], column)));
    }
    manifests[JoinPath(directory, "manifest")] += Concat(SchemeOf(file.path).empty() ? "file:" : "", file.path, "\n");
  }
  return manifests;
}

}  // namespace

void WriteSymlinkManifest(const DeltaSnapshot& snapshot) {
  CheckColumnsHaveTheirNames(snapshot);
  Storage& storage = snapshot.folder().storage();
  const std::string folder = JoinPath(snapshot.folder().root(), "_symlink_format_manifest");
  const std::map<std::string, std::string> manifests = SymlinkManifestsOf(snapshot, folder);
  std::vector<std::string> paths;
  paths.reserve(manifests.size());
  for (const auto& [path, text] : manifests) paths.push_back(path);
  const auto write = [&](size_t index) { storage.Replace(paths[index], manifests.at(paths[index])); };
  snapshot.folder().runtime().ParallelFor(paths.size(), write, snapshot.folder().is_remote());
  storage.Sync(paths);

  // Those of partitions that are gone, and Hadoop's checksums of the ones before.
  std::vector<std::string> stale;
  storage.List(folder, {.recursive = true, .with_info = false}, [&](const FileInfo& file) {
    const bool is_ours = NameOf(file.path) == "manifest" || NameOf(file.path) == ".manifest.crc";
    if (is_ours && !manifests.contains(file.path)) stale.push_back(file.path);
  });
  storage.Delete(stale);
  storage.RemoveEmptyDirectories(folder);
}

}  // namespace lakebed::delta
