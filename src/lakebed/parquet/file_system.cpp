#include "lakebed/parquet/file_system.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "duckdb/common/file_system.hpp"
#include "duckdb/main/database.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/glob.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/router.hpp"

namespace lakebed::parquet {
namespace {

using duckdb::FileHandle;
using duckdb::idx_t;
using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

constexpr const char* kFileSystemName = "LakebedFileSystem";
constexpr const char* kSizeOption = "file_size";
constexpr const char* kTagOption = "etag";
constexpr const char* kStorageOption = "lakebed_storage";
constexpr const char* kOutputPath = "lakebed-output://file";

// DuckDB's Parquet writer takes nothing but a path.
thread_local OutputFile* pending_output = nullptr;

struct StorageHandle : FileHandle {
  using FileHandle::FileHandle;

  void Close() override {
    if (const auto closing = std::move(created)) {
      output = nullptr;
      closing->Close();
    }
  }

  Storage* storage = nullptr;
  FileInfo info;
  int64_t position = 0;
  OutputFile* output = nullptr;
  std::unique_ptr<OutputFile> created;
};

StorageHandle& Own(FileHandle& handle) { return handle.Cast<StorageHandle>(); }

duckdb::OpenFileInfo WithKnownSize(const std::string& path, int64_t size, const std::string& tag) {
  duckdb::OpenFileInfo file(path);
  file.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
  if (size > 0) file.extended_info->options = {{kSizeOption, Value::UBIGINT(size)}, {kTagOption, Value(tag)}};
  return file;
}

class StorageFileSystem : public duckdb::FileSystem {
 public:
  explicit StorageFileSystem(Storage& storage) : storage_(storage) {}

  std::string GetName() const override { return kFileSystemName; }

  bool CanHandleFile(const std::string& path) override {
    if (path == kOutputPath) return true;
    if (path.find("://") == std::string::npos || SchemeOf(CanonicalPath(path)).empty()) return false;
    const auto* router = dynamic_cast<const StorageRouter*>(&storage_);
    return router == nullptr || router->Serves(path);
  }

  void Read(FileHandle& handle, void* buffer, int64_t size, idx_t offset) override {
    if (size == 0) return;
    Own(handle).storage->ReadAt(Own(handle).info.path, static_cast<int64_t>(offset),
                                {static_cast<char*>(buffer), static_cast<size_t>(size)});
  }
  int64_t Read(FileHandle& handle, void* buffer, int64_t size) override {
    StorageHandle& file = Own(handle);
    size = std::max<int64_t>(0, std::min(size, file.info.size - file.position));
    Read(handle, buffer, size, file.position);
    file.position += size;
    return size;
  }
  int64_t Write(FileHandle& handle, void* buffer, int64_t size) override {
    StorageHandle& file = Own(handle);
    if (file.output == nullptr) throw Error(ErrorKind::kStorage, file.path, " is not open for writing");
    file.output->Append({static_cast<const char*>(buffer), static_cast<size_t>(size)});
    file.info.size = file.position += size;
    return size;
  }
  duckdb::FileWriteMode GetWriteMode(FileHandle&) override { return duckdb::FileWriteMode::SEQUENTIAL; }
  void FileSync(FileHandle&) override {}
  void AbortFileWrite(FileHandle& handle) override {
    Own(handle).output = nullptr;
    Own(handle).created.reset();
  }

  bool CanSeek() override { return true; }
  void Seek(FileHandle& handle, idx_t offset) override { Own(handle).position = static_cast<int64_t>(offset); }
  idx_t SeekPosition(FileHandle& handle) override { return Own(handle).position; }
  bool OnDiskFile(FileHandle& handle) override { return handle.path == kOutputPath; }

  int64_t GetFileSize(FileHandle& handle) override { return Own(handle).info.size; }
  std::string GetVersionTag(FileHandle& handle) override { return Own(handle).info.etag; }
  duckdb::FileType GetFileType(FileHandle&) override { return duckdb::FileType::FILE_TYPE_REGULAR; }
  duckdb::timestamp_t GetLastModifiedTime(FileHandle& handle) override {
    const Millis modified = Own(handle).info.modified;
    return modified == 0 ? duckdb::timestamp_t::ninfinity() : duckdb::timestamp_t(modified * 1000);
  }
  duckdb::FileMetadata Stats(FileHandle& handle) override {
    duckdb::FileMetadata stats;
    stats.file_size = GetFileSize(handle);
    stats.last_modification_time = GetLastModifiedTime(handle);
    stats.file_type = GetFileType(handle);
    stats.version_tag = GetVersionTag(handle);
    return stats;
  }

  bool FileExists(const std::string& path, Opener) override {
    if (path == kOutputPath) return false;
    const auto info = storage_.Stat(CanonicalPath(path));
    return info && !info->is_directory;
  }
  bool DirectoryExists(const std::string& path, Opener) override {
    return ListFiles(path, [](const std::string&, bool) {}, nullptr);
  }
  bool ListFiles(const std::string& path, const std::function<void(const std::string&, bool)>& visit,
                 duckdb::FileOpener*) override {
    bool found = false;
    storage_.List(CanonicalPath(path), {.with_info = false}, [&](const FileInfo& file) {
      found = true;
      visit(std::string(NameOf(file.path)), file.is_directory);
    });
    return found;
  }
  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& path, duckdb::FileOpener*) override {
    if (!HasGlob(path)) return {duckdb::OpenFileInfo(path)};
    duckdb::vector<duckdb::OpenFileInfo> files;
    for (const FileInfo& file : ExpandGlob(storage_, CanonicalPath(path))) {
      files.push_back(WithKnownSize(file.path, file.size, file.etag));
    }
    return files;
  }
  // A store's directories come and go with their files.
  void CreateDirectory(const std::string&, Opener) override {}
  bool CreateDirectoryExtended(const std::string&, const duckdb::CreateDirectoryOptions&, Opener) override {
    return false;
  }
  void RemoveFile(const std::string& path, Opener) override { storage_.Delete(std::vector{CanonicalPath(path)}); }

 protected:
  bool SupportsOpenFileExtended() const override { return true; }

  duckdb::unique_ptr<FileHandle> OpenFileExtended(const duckdb::OpenFileInfo& file, duckdb::FileOpenFlags flags,
                                                  Opener) override {
    auto handle = duckdb::make_uniq<StorageHandle>(*this, file.path, flags);
    if (file.path == kOutputPath && pending_output != nullptr) {
      handle->output = pending_output;
      return handle;
    }
    handle->storage = &storage_;
    handle->info.path = CanonicalPath(file.path);
    if (!flags.OpenForWriting()) return FindForReading(file, *handle) ? std::move(handle) : nullptr;
    if (flags.OpenForReading() || flags.OpenForAppending()) {
      throw Error(ErrorKind::kUnsupported, file.path, " can only be written whole. Change a local copy instead.");
    }
    handle->created = storage_.Create(handle->info.path);
    handle->output = handle->created.get();
    return handle;
  }

 private:
  static bool FindForReading(const duckdb::OpenFileInfo& file, StorageHandle& handle) {
    if (const auto& known = file.extended_info) {
      // SQL can set options too, but it cannot make a value of this type.
      const auto storage = known->options.find(kStorageOption);
      if (storage != known->options.end() && storage->second.type().id() == LogicalTypeId::POINTER) {
        handle.storage = reinterpret_cast<Storage*>(storage->second.GetPointer());  // NOLINT(*-no-int-to-ptr)
        handle.info.path = file.path;
      }
      if (idx_t size = 0; known->TryGetOption(kSizeOption, size)) {
        handle.info.size = static_cast<int64_t>(size);
        known->TryGetOption(kTagOption, handle.info.etag);
        return true;
      }
    }
    if (auto info = handle.storage->Stat(handle.info.path)) {
      handle.info = std::move(*info);
      return true;
    }
    if (handle.flags.ReturnNullIfNotExists()) return false;
    throw Error(ErrorKind::kCorrupt, "The file ", file.path, " does not exist");
  }

  Storage& storage_;
};

}  // namespace

void RegisterFileSystem(Runtime& runtime) {
  auto& files = duckdb::FileSystem::GetFileSystem(runtime.database());
  if (std::ranges::count(files.ListSubSystems(), kFileSystemName) > 0) return;
  files.RegisterSubSystem(duckdb::make_uniq<StorageFileSystem>(runtime.storage()));
}

duckdb::OpenFileInfo FileToRead(Storage& storage, const std::string& path, int64_t size, const std::string& cache_tag) {
  // This also refuses a scheme that no store serves, for which DuckDB would go and fetch an extension.
  const bool remote = storage.IsRemote(path);
  if (SchemeOf(path).empty()) return {path};
  auto file = WithKnownSize(path, size, remote && !cache_tag.empty() ? Concat(cache_tag, '/', size) : "");
  file.extended_info->options[kStorageOption] = Value::POINTER(reinterpret_cast<uintptr_t>(&storage));
  file.extended_info->options["validate_external_file_cache"] = Value::BOOLEAN(true);
  return file;
}

void OpenAsOutput(OutputFile& output, const std::function<void(const std::string& path)>& open) {
  struct Offer {
    explicit Offer(OutputFile& file) { pending_output = &file; }
    ~Offer() { pending_output = nullptr; }
  };
  const Offer offer(output);
  open(kOutputPath);
}

}  // namespace lakebed::parquet
