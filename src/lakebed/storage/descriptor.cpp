#include "lakebed/storage/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {

void ThrowSystemError(std::string_view action, std::string_view path, int code) {
  throw Error(ErrorKind::kStorage, "Cannot ", action, " ", path, ": ", std::generic_category().message(code));
}

Descriptor::Descriptor(std::string path, int flags)
    : path_(std::move(path)), number_(TEMP_FAILURE_RETRY(open(path_.c_str(), flags | O_CLOEXEC, 0666))) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

Descriptor Descriptor::Create(const std::string& path) {
  // A clean-up may remove an empty directory between the two steps.
  constexpr int kAttempts = 4;
  for (int attempt = 1;; ++attempt) {
    if (Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC); file) {
      return file;
    }
    if (errno != ENOENT || attempt == kAttempts) {
      ThrowSystemError("create", path);
    }
    std::error_code error;
    std::filesystem::create_directories(ParentOf(path), error);
    if (error && error.value() != ENOENT) {
      ThrowSystemError("create the directory", ParentOf(path), error.value());
    }
  }
}

size_t Descriptor::ReadAt(int64_t offset, std::span<char> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(number_, &buffer[done], buffer.size() - done, offset + done));
    if (count < 0) {
      ThrowSystemError("read", path_);
    }
    if (count == 0) {
      break;
    }
    done += count;
  }
  return done;
}

void Descriptor::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(number_, bytes.data(), bytes.size()));
    if (count < 0) {
      ThrowSystemError("write", path_);
    }
    bytes.remove_prefix(count);
  }
}

void Descriptor::Sync() const {
  // EINVAL: the file system has nothing to sync for this kind of file, as some say of directories.
  if (TEMP_FAILURE_RETRY(fsync(number_)) != 0 && errno != EINVAL) {
    ThrowSystemError("sync", path_);
  }
}

void Descriptor::Close() {
  if (close(std::exchange(number_, -1)) != 0 && errno != EINTR) {
    ThrowSystemError("write", path_);
  }
}

}  // namespace lakebed
