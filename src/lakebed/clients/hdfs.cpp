#include <atomic>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "lakebed/clients/hdfs_upload.hpp"
#include "lakebed/clients/module.hpp"
#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

// Its `path` is the name within the listed directory.
FileInfo HdfsFileInfo(const Json& status) {
  FileInfo info{.path = status["pathSuffix"].StringOr(),
                .size = status["length"].Int(),
                .modified = status["modificationTime"].Int(),
                .is_directory = status["type"].String() == "DIRECTORY"};
  info.etag = Concat(status["fileId"].OptionalInt().value_or(0), "-", info.modified, "-", info.size);
  return info;
}

class HdfsStorage : public RemoteStorage {
 public:
  explicit HdfsStorage(SettingsSource settings_for) : settings_for_(std::move(settings_for)) {}

  std::optional<std::string> Read(const std::string& path, int64_t limit) override {
    const auto cluster = ClusterOf(path);
    HdfsReply reply = cluster->Download(path, "", limit);
    if (reply.is_above_limit) {
      ThrowAboveLimit(path, limit);
    }
    return Exists(*cluster, "read", path, reply) ? std::optional(std::move(reply.body)) : std::nullopt;
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const auto cluster = ClusterOf(path);
    const HdfsReply reply = cluster->Ask("GET", path, "GETFILESTATUS");
    if (!Exists(*cluster, "read", path, reply)) {
      return std::nullopt;
    }
    FileInfo info = FromJson(reply.body, "The reply about " + path,
                             [](const Json& json) { return HdfsFileInfo(json["FileStatus"]); });
    info.path = path;
    return info;
  }

  void List(const std::string& directory, const ListOptions& options,
            const std::function<void(FileInfo)>& visit) override {
    for (std::vector<std::string> level = {directory}; !level.empty();) {
      level = ListLevel(level, options.start_after, [&](FileInfo entry) {
        if (!entry.is_directory || !options.recursive) {
          visit(std::move(entry));
        }
      });
      if (!options.recursive) {
        return;
      }
    }
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override { return CreateHdfsFile(ClusterOf(path), path); }

  Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) override {
    return CreateHdfsFileIfAbsent(*ClusterOf(path), path, bytes);
  }

  void Replace(const std::string& path, std::string_view bytes) override { PutHdfsFile(*ClusterOf(path), path, bytes); }

  int64_t Delete(std::span<const std::string> paths) override {
    std::atomic<int64_t> deleted = 0;
    const auto remove = [&](size_t index) {
      const auto cluster = ClusterOf(paths[index]);
      const HdfsReply reply = cluster->Ask("DELETE", paths[index], "DELETE&recursive=false");
      deleted += Exists(*cluster, "delete", paths[index], reply) && SaysTrue(reply) ? 1 : 0;
    };
    RunInParallel(paths.size(), remove, /*waits=*/true);
    return deleted;
  }

  // The name node itself refuses a directory that holds anything.
  void RemoveEmptyDirectories(const std::string& directory) override {
    try {
      const std::optional<FileInfo> top = Stat(directory);
      if (!top || !top->is_directory) {
        return;
      }
      std::vector<std::vector<std::string>> levels = {{directory}};
      while (!levels.back().empty()) {
        levels.push_back(ListLevel(levels.back(), "", [](const FileInfo&) {}));
      }
      for (; !levels.empty(); levels.pop_back()) {
        const std::vector<std::string>& level = levels.back();
        const auto remove = [&](size_t index) {
          ClusterOf(level[index])->Ask("DELETE", level[index], "DELETE&recursive=false");
        };
        RunInParallel(level.size(), remove, /*waits=*/true);
      }
    } catch (const Error&) {
      // An empty directory does no harm.
    }
  }

 private:
  // Throws for any other failure than a missing file.
  static bool Exists(const HdfsCluster& cluster, std::string_view action, const std::string& path,
                     const HdfsReply& reply) {
    if (!reply.Succeeded() && !reply.MeansNoSuchFile()) {
      cluster.Fail(action, path, reply);
    }
    return reply.Succeeded();
  }

  Range ReadRange(const std::string& path, int64_t offset, std::span<char> buffer) override {
    const auto cluster = ClusterOf(path);
    const auto length = static_cast<int64_t>(buffer.size());
    const HdfsReply reply = cluster->Download(path, Concat("&offset=", offset, "&length=", length), length);
    if (reply.Succeeded() && reply.body.size() == buffer.size()) {
      reply.body.copy(buffer.data(), buffer.size());
      return Range::kFilled;
    }
    // No exception of its own stands for an offset beyond the end.
    const std::optional<FileInfo> file = Stat(path);
    if (file && file->size >= offset + length) {
      cluster->Fail("read", path, reply);
    }
    return file ? Range::kBeyondTheEnd : Range::kNoSuchFile;
  }

  std::vector<FileInfo> ListDirectory(const std::string& directory, std::string start_after) {
    const auto cluster = ClusterOf(directory);
    std::vector<FileInfo> entries;
    for (bool has_more = true; has_more;) {
      // A capital in the name of a parameter makes the name node decode every value twice.
      const HdfsReply reply = cluster->Ask(
          "GET", directory, "LISTSTATUS_BATCH" + (start_after.empty() ? "" : "&startafter=" + UrlEncode(start_after)));
      const std::string before = start_after;
      const auto read_page = [&](const Json& json) {
        const Json listing = json["DirectoryListing"];
        for (const Json& status : listing["partialListing"]["FileStatuses"]["FileStatus"].Items()) {
          FileInfo entry = HdfsFileInfo(status);
          // A file lists itself, with no name.
          if (!entry.path.empty()) {
            start_after = std::exchange(entry.path, JoinPath(directory, entry.path));
            entries.push_back(std::move(entry));
          }
        }
        return listing["remainingEntries"].Int() > 0;
      };
      has_more =
          Exists(*cluster, "list", directory, reply) && FromJson(reply.body, "The listing of " + directory, read_page);
      // Only equality tells, since HDFS orders names by signed bytes.
      if (has_more && start_after == before) {
        throw Error(ErrorKind::kStorage, "Cannot list ", directory, ": the store did not say where to go on.");
      }
    }
    return entries;
  }

  // Visits the entries of all the directories, and returns those that are directories themselves.
  std::vector<std::string> ListLevel(const std::vector<std::string>& directories, const std::string& start_after,
                                     const std::function<void(FileInfo)>& visit) {
    std::vector<std::vector<FileInfo>> listings(directories.size());
    const auto list = [&](size_t index) { listings[index] = ListDirectory(directories[index], start_after); };
    RunInParallel(directories.size(), list, /*waits=*/true);
    std::vector<std::string> deeper;
    for (std::vector<FileInfo>& listing : listings) {
      for (FileInfo& entry : listing) {
        if (entry.is_directory) {
          deeper.push_back(entry.path);
        }
        visit(std::move(entry));
      }
    }
    return deeper;
  }

  std::shared_ptr<HdfsCluster> ClusterOf(const std::string& path) {
    const StoreSettings settings = WithHdfsVariables(settings_for_(path));
    const std::lock_guard lock(mutex_);
    std::shared_ptr<HdfsCluster>& known = clusters_[settings];
    return known ? known : known = std::make_shared<HdfsCluster>(*http_, settings);
  }

  const SettingsSource settings_for_;
  const std::unique_ptr<HttpClient> http_ = NewHttpClient();
  std::mutex mutex_;
  std::map<StoreSettings, std::shared_ptr<HdfsCluster>> clusters_;
};

}  // namespace

std::shared_ptr<Storage> NewHdfsStorage(SettingsSource settings_for) {
  return std::make_shared<HdfsStorage>(std::move(settings_for));
}

}  // namespace lakebed
