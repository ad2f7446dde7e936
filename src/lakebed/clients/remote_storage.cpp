#include "lakebed/clients/remote_storage.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <utility>

#include "lakebed/storage/path.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

constexpr size_t kRangeBytes = 8 << 20;

bool IsBucketName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  });
}

}  // namespace

void RemoteStorage::ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) {
  if (offset < 0) {
    throw Error(ErrorKind::kCorrupt, path, " has no bytes at offset ", offset);
  }
  const auto read = [&](size_t index) {
    const size_t start = index * kRangeBytes;
    const Range range =
        ReadRange(path, offset + start, buffer.subspan(start, std::min(kRangeBytes, buffer.size() - start)));
    if (range == Range::kNoSuchFile) {
      ThrowMissingFile(path);
    }
    if (range == Range::kBeyondTheEnd) {
      throw Error(ErrorKind::kCorrupt, path, " is too short to hold ", buffer.size(), " bytes at offset ", offset);
    }
  };
  RunInParallel((buffer.size() + kRangeBytes - 1) / kRangeBytes, read, /*waits=*/true);
}

BucketAndKey SplitObjectPath(const std::string& path) {
  const std::string_view scheme = SchemeOf(path);
  const size_t start = scheme.size() + std::string_view("://").size();
  const size_t slash = path.find('/', start);
  BucketAndKey parts{path.substr(start, slash - start), slash == std::string::npos ? "" : path.substr(slash + 1)};
  if (!IsBucketName(parts.bucket)) {
    // The path is not shown, since people put keys there.
    throw Error(ErrorKind::kInvalidInput, "In a path, ", scheme, ":// must be followed by a bucket's name. Give ",
                "credentials and an endpoint with CREATE SECRET or the store's environment variables.");
  }
  return parts;
}

void VisitListedKey(const std::string& directory, std::string_view prefix, std::string_view key, FileInfo info,
                    const ListOptions& options, const std::function<void(FileInfo)>& visit) {
  std::string_view name = key.starts_with(prefix) ? key.substr(prefix.size()) : "";
  name.remove_suffix(info.is_directory && name.ends_with('/') ? 1 : 0);
  info.path = JoinPath(directory, name);
  // This leaves out folder markers, and keys such as `a/../b` that would lead to another file.
  if (name > options.start_after && CanonicalPath(info.path) == info.path) {
    visit(std::move(info));
  }
}

std::string NewAttempt() { return Concat(SystemRandom(), "-", SystemRandom()); }

void ThrowMissingFile(const std::string& path) { throw Error(ErrorKind::kCorrupt, "The file ", path, " is missing"); }

void ThrowAboveLimit(const std::string& path, int64_t limit) {
  throw Error(ErrorKind::kCorrupt, "The size of ", path, " is above the limit of ", limit, " bytes");
}

Millis WallClock() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace lakebed
