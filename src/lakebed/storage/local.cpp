#include "lakebed/storage/local.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/descriptor.hpp"
#include "lakebed/storage/local_sync.hpp"
#include "lakebed/storage/local_turn.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

// Without it, opening a named pipe that lies among a table's files would wait for ever.
constexpr int kReadFlags = O_RDONLY | O_NONBLOCK;

FileInfo DescribeLocalFile(std::string path, const struct stat& status) {
  const timespec& time = status.st_mtim;
  return {.path = std::move(path),
          .size = status.st_size,
          .modified = time.tv_sec * 1000 + time.tv_nsec / 1'000'000,
          .etag = std::to_string(status.st_ino) + "-" + std::to_string(status.st_size) + "-" +
                  std::to_string(time.tv_sec) + "." + std::to_string(time.tv_nsec),
          .is_directory = S_ISDIR(status.st_mode)};
}

class LocalOutputFile : public OutputFile {
 public:
  explicit LocalOutputFile(const std::string& path) : file_(Descriptor::Create(path)) {}
  ~LocalOutputFile() override {
    if (file_) {
      unlink(file_.path().c_str());
    }
  }

  void Append(std::string_view bytes) override {
    file_.Write(bytes);
    size_ += bytes.size();
    if (size_ - flushing_ >= kFlushBytes) {
      // Lets the disk work while we do, so that little is left for the commit's sync, which also reports any failure.
      sync_file_range(file_.number(), flushing_, size_ - flushing_, SYNC_FILE_RANGE_WRITE);
      flushing_ = size_;
    }
  }
  void Close() override { file_.Close(); }

 private:
  static constexpr int64_t kFlushBytes = 4 << 20;

  Descriptor file_;
  int64_t size_ = 0;
  int64_t flushing_ = 0;
};

// A hidden file beside `target`, to be linked or renamed there once it is whole.
class StagedFile {
 public:
  explicit StagedFile(const std::string& target)
      : file_(Descriptor::Create(JoinPath(ParentOf(target), "." + std::to_string(SystemRandom()) + ".tmp"))) {}
  ~StagedFile() {
    if (!moved_) {
      unlink(path());
    }
  }

  const char* path() const { return file_.path().c_str(); }

  void Fill(std::string_view bytes, bool sync) {
    file_.Write(bytes);
    // The kernel's own stamps move in steps of milliseconds, too coarse to tell two files apart that reuse an inode.
    std::array<timespec, 2> times = {{{.tv_nsec = UTIME_OMIT}}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens(file_.number(), times.data());
    if (sync) {
      file_.Sync();
    }
    file_.Close();
  }

  Outcome LinkTo(const std::string& target) const {
    if (link(path(), target.c_str()) == 0) {
      return Outcome::kPublished;
    }
    // NFS sends a request again when the reply is lost, and then reports that our own link exists.
    const int code = errno;
    if (struct stat status = {}; stat(path(), &status) == 0 && status.st_nlink > 1) {
      return Outcome::kPublished;
    }
    if (code == EEXIST) {
      return Outcome::kLost;
    }
    if (code == EIO || code == ETIMEDOUT || code == EINTR) {
      return Outcome::kUnknown;
    }
    ThrowSystemError("create a hard link at", target, code);
  }

  void MoveTo(const std::string& target) {
    if (rename(path(), target.c_str()) != 0) {
      ThrowSystemError("replace", target);
    }
    moved_ = true;
  }

 private:
  Descriptor file_;
  bool moved_ = false;
};

class LocalStorage : public Storage {
 public:
  explicit LocalStorage(std::chrono::milliseconds turn_patience) : turns_(turn_patience) {}

  std::optional<std::string> Read(const std::string& path, int64_t limit) override {
    const Descriptor file(path, kReadFlags);
    if (!file && MeansAbsent(errno)) {
      return std::nullopt;
    }
    struct stat status = {};
    if (!file || fstat(file.number(), &status) != 0) {
      ThrowSystemError("read", path);
    }
    if (!S_ISREG(status.st_mode)) {
      throw Error(ErrorKind::kCorrupt, path, " is not a regular file");
    }
    if (status.st_size > limit) {
      throw Error(ErrorKind::kCorrupt, path, " has ", status.st_size, " bytes, above the limit of ", limit);
    }
    std::string bytes(status.st_size, '\0');
    bytes.resize(file.ReadAt(0, bytes));
    return bytes;
  }

  void ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) override {
    const Descriptor file(path, kReadFlags);
    if (!file && MeansAbsent(errno)) {
      throw Error(ErrorKind::kCorrupt, "The file ", path, " is missing");
    }
    if (!file) {
      ThrowSystemError("read", path);
    }
    if (offset < 0 || file.ReadAt(offset, buffer) < buffer.size()) {
      throw Error(ErrorKind::kCorrupt, path, " is too short to hold ", buffer.size(), " bytes at offset ", offset);
    }
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    if (struct stat status = {}; stat(path.c_str(), &status) == 0) {
      return DescribeLocalFile(path, status);
    }
    if (!MeansAbsent(errno)) {
      ThrowSystemError("read", path);
    }
    return std::nullopt;
  }

  void List(const std::string& directory, const ListOptions& options,
            const std::function<void(FileInfo)>& visit) override {
    std::vector<std::string> pending = {directory};
    while (!pending.empty()) {
      const std::string current = std::move(pending.back());
      pending.pop_back();
      ListOneLevel(current, options, [&](FileInfo info, bool is_link) {
        if (!options.recursive || !info.is_directory) {
          visit(std::move(info));
        } else if (!is_link) {  // Following it could lead a clean-up out of its table.
          pending.push_back(std::move(info.path));
        }
      });
    }
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    return std::make_unique<LocalOutputFile>(path);
  }

  void Sync(std::span<const std::string> paths) override { syncer_.SyncFiles(paths); }

  Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) override {
    {
      StagedFile staged(path);
      staged.Fill(bytes, /*sync=*/true);
      if (const Outcome outcome = staged.LinkTo(path); outcome != Outcome::kPublished) {
        return outcome;
      }
    }
    try {
      syncer_.SyncDirectory(ParentOf(path));
      return Outcome::kPublished;
    } catch (const std::exception&) {
      return Outcome::kUnknown;  // Everyone can see the file, but a power cut may yet take it away.
    }
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    StagedFile staged(path);
    staged.Fill(bytes, /*sync=*/false);
    staged.MoveTo(path);
  }

  int64_t Delete(std::span<const std::string> paths) override {
    // Freeing a file's blocks may wait for the disk.
    constexpr size_t kBatch = 64;
    std::atomic<int64_t> deleted = 0;
    const auto delete_batch = [&](size_t batch) {
      for (const std::string& path : paths.subspan(batch * kBatch, std::min(kBatch, paths.size() - batch * kBatch))) {
        if (unlink(path.c_str()) == 0) {
          ++deleted;
        } else if (!MeansAbsent(errno)) {
          ThrowSystemError("delete", path);
        }
      }
    };
    RunInParallel((paths.size() + kBatch - 1) / kBatch, delete_batch, /*waits=*/true);
    return deleted;
  }

  void Copy(const std::string& from, const std::string& to) override {
    std::error_code unused;
    std::filesystem::create_directories(ParentOf(to), unused);
    // A link fails when the name is taken, across file systems, and to another user's file.
    if (linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      Storage::Copy(from, to);
    }
  }

  void Move(const std::string& from, const std::string& to) override {
    std::error_code unused;
    std::filesystem::create_directories(ParentOf(to), unused);
    if (rename(from.c_str(), to.c_str()) != 0) {
      ThrowSystemError(Concat("move ", from, " to"), to);
    }
    syncer_.SyncDirectory(ParentOf(to));
    SyncDirectory(std::string(ParentOf(from)));
  }

  void SyncDirectory(const std::string& directory) override {
    if (const Descriptor opened(directory, O_RDONLY | O_DIRECTORY); opened) {
      opened.Sync();
    }
  }

  void RemoveEmptyDirectories(const std::string& directory) override {
    std::vector<std::string> below;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!entry->is_symlink(error) && entry->is_directory(error)) {
        below.push_back(entry->path());
      }
    }
    RunInParallel(below.size(), [&](size_t index) { RemoveEmptyDirectories(below[index]); }, /*waits=*/true);
    rmdir(directory.c_str());
  }

  std::unique_ptr<Turn> TakeTurn(const std::string& table_root) override { return turns_.Take(table_root); }
  bool IsRemote(const std::string& path) const override { return false; }

 private:
  static void ListOneLevel(const std::string& directory, const ListOptions& options,
                           const std::function<void(FileInfo, bool is_link)>& visit) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(directory.c_str()), closedir);
    if (!stream && MeansAbsent(errno)) {
      return;
    }
    if (!stream) {
      ThrowSystemError("list", directory);
    }
    const int parent = dirfd(stream.get());
    const dirent* entry = nullptr;
    for (errno = 0; (entry = readdir(stream.get())) != nullptr; errno = 0) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == ".." || name <= options.start_after) {
        continue;
      }
      std::string path = JoinPath(directory, name);
      if (!options.with_info && (entry->d_type == DT_REG || entry->d_type == DT_DIR)) {
        visit({.path = std::move(path), .is_directory = entry->d_type == DT_DIR}, false);
        continue;
      }
      struct stat status = {};
      const bool found = fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0;
      const bool is_link = found && S_ISLNK(status.st_mode);
      if (found && (!is_link || fstatat(parent, entry->d_name, &status, 0) == 0)) {
        visit(DescribeLocalFile(std::move(path), status), is_link);
      } else if (!is_link && !MeansAbsent(errno)) {
        ThrowSystemError("read", path);
      }
    }
    if (errno != 0) {
      ThrowSystemError("list", directory);
    }
  }

  LocalSyncer syncer_;
  LocalTurns turns_;
};

}  // namespace

std::shared_ptr<Storage> NewLocalStorage(std::chrono::milliseconds turn_patience) {
  return std::make_shared<LocalStorage>(turn_patience);
}

}  // namespace lakebed
