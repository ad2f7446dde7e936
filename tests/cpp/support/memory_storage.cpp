#include "support/memory_storage.hpp"

#include <chrono>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::test {
namespace {

[[noreturn]] void ThrowFault(const std::string& path) { throw Error(ErrorKind::kStorage, "Injected fault at ", path); }

FileInfo DescribeMemoryFile(const std::string& path, const MemoryDisk::File& file) {
  return {path, static_cast<int64_t>(file.bytes->size()), file.modified, std::to_string(file.serial)};
}

}  // namespace

class MemoryStorage::Output : public OutputFile {
 public:
  Output(MemoryStorage& storage, std::string path) : storage_(storage), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    storage_.Perform(Call::kAppend, path_, [&] { bytes_.append(bytes); });
  }
  void Close() override {
    storage_.Perform(Call::kClose, path_, [&] { storage_.disk_.Put(path_, std::move(bytes_), storage_.clock()); });
  }

 private:
  MemoryStorage& storage_;
  std::string path_;
  std::string bytes_;
};

MemoryStorage::MemoryStorage()
    : clock([] { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1); }) {}

void MemoryStorage::Perform(Call call, const std::string& path, const std::function<void()>& effect) {
  const Fault fault = before_call ? before_call(call, path) : Fault::kNone;
  if (fault == Fault::kNone || fault == Fault::kReplyLost) {
    const std::lock_guard lock(mutex_);
    effect();
  }
  if (fault != Fault::kNone) ThrowFault(path);
}

std::optional<std::string> MemoryStorage::Read(const std::string& path, int64_t limit) {
  std::optional<std::string> bytes;
  Perform(Call::kRead, path, [&] {
    const MemoryDisk::File* file = disk_.Find(path);
    if (file == nullptr) return;
    if (std::ssize(*file->bytes) > limit) throw Error(ErrorKind::kCorrupt, path, " is above the limit of ", limit);
    bytes = *file->bytes;
  });
  return bytes;
}

void MemoryStorage::ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) {
  Perform(Call::kReadAt, path, [&] {
    const MemoryDisk::File* file = disk_.Find(path);
    if (file == nullptr || offset < 0 || offset + std::ssize(buffer) > std::ssize(*file->bytes)) {
      throw Error(ErrorKind::kCorrupt, path, " is missing or too short");
    }
    file->bytes->copy(buffer.data(), buffer.size(), offset);
  });
}

std::optional<FileInfo> MemoryStorage::Stat(const std::string& path) {
  std::optional<FileInfo> info;
  Perform(Call::kStat, path, [&] {
    if (const MemoryDisk::File* file = disk_.Find(path)) info = DescribeMemoryFile(path, *file);
  });
  return info;
}

void MemoryStorage::List(const std::string& directory, const ListOptions& options,
                         const std::function<void(FileInfo)>& visit) {
  std::vector<FileInfo> entries;
  Perform(Call::kList, directory, [&] {
    const std::string prefix = JoinPath(directory, "");
    for (auto file = disk_.files().lower_bound(prefix); file != disk_.files().end(); ++file) {
      const std::string& path = file->first;
      if (!path.starts_with(prefix)) break;
      const size_t slash = options.recursive ? std::string::npos : path.find('/', prefix.size());
      FileInfo info = slash == std::string::npos ? DescribeMemoryFile(path, file->second)
                                                 : FileInfo{.path = path.substr(0, slash), .is_directory = true};
      const bool is_new = entries.empty() || entries.back().path != info.path;
      if (is_new && NameOf(info.path) > options.start_after) entries.push_back(std::move(info));
    }
  });
  // Backwards, so that nobody comes to count on an order.
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) visit(std::move(*entry));
}

std::unique_ptr<OutputFile> MemoryStorage::Create(const std::string& path) {
  Perform(Call::kCreate, path, [] {});
  return std::make_unique<Output>(*this, path);
}

void MemoryStorage::Sync(std::span<const std::string> paths) {
  if (paths.empty()) return;
  Perform(Call::kSync, paths.front(), [&] {
    for (const std::string& path : paths) {
      if (disk_.Find(path) == nullptr) throw Error(ErrorKind::kStorage, "Cannot sync ", path, ": it is missing");
      disk_.Sync(path);
      disk_.SyncDirectory(ParentOf(path));
    }
  });
}

void MemoryStorage::SyncDirectory(const std::string& directory) {
  Perform(Call::kSync, directory, [&] { disk_.SyncDirectory(directory); });
}

bool MemoryStorage::Link(const std::string& path, std::string_view bytes, bool sync) {
  if (disk_.Find(path) != nullptr) return false;
  // Syncing the new file's content commits the journal, and with that the folder's earlier links.
  disk_.SyncDirectory(ParentOf(path));
  disk_.Put(path, std::string(bytes), clock());
  disk_.SyncContent(path);
  if (sync) disk_.SyncDirectory(ParentOf(path));
  ++published_;
  return true;
}

Outcome MemoryStorage::CreateIfAbsent(const std::string& path, std::string_view bytes) {
  const Fault fault = before_call ? before_call(Call::kPublish, path) : Fault::kNone;
  const std::lock_guard lock(mutex_);
  if (fault == Fault::kRefused) ThrowFault(path);
  if (fault == Fault::kLate) late_.emplace_back(path, bytes);
  if (fault == Fault::kLate || fault == Fault::kRequestLost) return Outcome::kUnknown;
  const bool created = Link(path, bytes, /*sync=*/fault != Fault::kNotSynced);
  if (fault == Fault::kReplyLost || fault == Fault::kNotSynced) return Outcome::kUnknown;
  return created && fault != Fault::kSentTwice ? Outcome::kPublished : Outcome::kLost;
}

void MemoryStorage::Replace(const std::string& path, std::string_view bytes) {
  Perform(Call::kReplace, path, [&] { disk_.Put(path, std::string(bytes), clock()); });
}

int64_t MemoryStorage::Delete(std::span<const std::string> paths) {
  int64_t deleted = 0;
  if (paths.empty()) return deleted;
  Perform(Call::kDelete, paths.front(), [&] {
    for (const std::string& path : paths) deleted += disk_.Remove(path) ? 1 : 0;
  });
  return deleted;
}

bool MemoryStorage::DeliverLate() {
  const std::lock_guard lock(mutex_);
  if (late_.empty()) return false;
  Link(late_.front().first, late_.front().second, /*sync=*/true);
  late_.erase(late_.begin());
  return true;
}

void MemoryStorage::PowerCut(const std::function<uint64_t()>& random) {
  const std::lock_guard lock(mutex_);
  late_.clear();
  disk_.PowerCut(random);
}

std::shared_ptr<MemoryStorage> MemoryStorage::Clone() const {
  auto clone = std::make_shared<MemoryStorage>();
  const std::lock_guard lock(mutex_);
  clone->disk_ = disk_;
  clone->is_remote = is_remote;
  return clone;
}

std::vector<std::string> MemoryStorage::Paths() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> paths;
  for (const auto& [path, file] : disk_.files()) paths.push_back(path);
  return paths;
}

}  // namespace lakebed::test
