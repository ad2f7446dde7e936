#pragma once

#include <cerrno>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace lakebed {

// Throws kStorage, as in "Cannot write /a/b: No space left on device".
[[noreturn]] void ThrowSystemError(std::string_view action, std::string_view path, int code = errno);

// Whether a failed call's error says that there is nothing at the path.
inline bool MeansAbsent(int code) { return code == ENOENT || code == ENOTDIR; }

// An open local file or directory.
class Descriptor {
 public:
  // Does not throw: the result is false, and `errno` tells why.
  Descriptor(std::string path, int flags);
  Descriptor(Descriptor&& other) noexcept : path_(std::move(other.path_)), number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  // A new file, and any directories that it needs.
  static Descriptor Create(const std::string& path);

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  const std::string& path() const { return path_; }

  // Returns how many bytes there were.
  size_t ReadAt(int64_t offset, std::span<char> buffer) const;
  void Write(std::string_view bytes) const;
  void Sync() const;
  // Reports the write errors that a network file system holds back until now.
  void Close();

 private:
  std::string path_;
  int number_;
};

}  // namespace lakebed
