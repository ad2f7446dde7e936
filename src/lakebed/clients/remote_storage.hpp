#pragma once

#include <string>
#include <string_view>

#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/http.hpp"
#include "lakebed/storage/storage.hpp"

// What the stores across a network share.
namespace lakebed {

// A store on which a file is durable once it is closed.
class RemoteStorage : public Storage {
 public:
  // Splits a long read into requests that overlap in time.
  void ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) final;
  void Sync(std::span<const std::string> paths) final {}
  std::unique_ptr<Turn> TakeTurn(const std::string& table_root) final { return nullptr; }
  bool IsRemote(const std::string& path) const final { return true; }

 protected:
  enum class Range : uint8_t { kFilled, kNoSuchFile, kBeyondTheEnd };

  // One request, for at least one byte.
  virtual Range ReadRange(const std::string& path, int64_t offset, std::span<char> buffer) = 0;
};

struct BucketAndKey {
  std::string bucket;
  std::string key;
};

// Throws kInvalidInput, without showing the path, unless it starts with a bucket's name.
BucketAndKey SplitObjectPath(const std::string& path);

// Visits what a listing of `directory` gave under `key`, unless `start_after` excludes it or no path could name it.
// `prefix` is the directory's own key with a final slash, or empty for a whole bucket.
void VisitListedKey(const std::string& directory, std::string_view prefix, std::string_view key, FileInfo info,
                    const ListOptions& options, const std::function<void(FileInfo)>& visit);

// The name of the user metadata by which a writer knows its own object, and a value for it.
inline constexpr const char* kAttemptKey = "lakebed-attempt";
std::string NewAttempt();

[[noreturn]] void ThrowMissingFile(const std::string& path);
[[noreturn]] void ThrowAboveLimit(const std::string& path, int64_t limit);

// What `read` makes of a server's JSON. A reply of another shape is the server's failure, and no damage to a table.
template <typename Read>
auto FromJson(std::string_view text, std::string_view source, const Read& read) {
  try {
    JsonParser parser;
    return read(parser.Parse(text, source));
  } catch (const Error& error) {
    throw Error(ErrorKind::kStorage, error.message());
  }
}

Millis WallClock();

}  // namespace lakebed
