#include "lakebed/delta/file_action.hpp"

#include "lakebed/delta/paths.hpp"

namespace lakebed::delta {
namespace {

struct Packer {
  std::string& bytes;

  void operator()(bool flag) const { bytes += static_cast<char>(flag); }
  void operator()(int64_t number) const {
    auto rest = static_cast<uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }
  void operator()(std::string_view text) const {
    (*this)(static_cast<int64_t>(text.size()));
    bytes += text;
  }
  template <typename T>
  void operator()(const std::optional<T>& value) const {
    (*this)(value.has_value());
    if (value) (*this)(*value);
  }
};

// Reads only what `Packer` wrote, so it checks nothing.
struct Unpacker {
  const char*& next;

  void operator()(bool& flag) const { flag = *next++ != 0; }
  void operator()(int64_t& number) const {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next++);
      bits |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) break;
    }
    number = static_cast<int64_t>(bits);
  }
  void operator()(std::string_view& text) const {
    int64_t size = 0;
    (*this)(size);
    text = {next, static_cast<size_t>(size)};
    next += size;
  }
  template <typename T>
  void operator()(std::optional<T>& value) const {
    if (*next++ != 0) (*this)(value.emplace());
  }
};

template <typename Action, typename Codec>
void CodeAction(Action& action, const Codec& code) {
  const auto each = [&](auto&... members) { (code(members), ...); };
  each(action.removes, action.changes_rows, action.complete, action.version, action.uri, action.size, action.time,
       action.partition_values, action.tags, action.stats, action.base_row_id, action.row_version,
       action.clustering_provider, action.vector.storage_type);
  if (action.vector) each(action.vector.location, action.vector.offset, action.vector.size, action.vector.cardinality);
}

}  // namespace

std::string VectorDescriptor::Id() const {
  std::string id(storage_type);
  id += location;
  return offset ? id + "@" + std::to_string(*offset) : id;
}

const std::string& KeyOf(const std::string& root, const FileAction& action, std::string& key) {
  key.clear();
  AppendPathKey(root, action.uri, key);
  if (action.vector) key.append(1, '\0').append(action.vector.Id());
  return key;
}

void PackEntry(const PackedEntry& entry, std::string& map) {
  const Packer pack{map};
  pack(entry.key);
  pack(entry.value);
}

PackedEntry TakeEntry(std::string_view& map) {
  PackedEntry entry;
  const char* next = map.data();
  const Unpacker unpack{next};
  unpack(entry.key);
  unpack(entry.value);
  map.remove_prefix(next - map.data());
  return entry;
}

void FileActionList::Add(const FileAction& action) {
  CodeAction(action, Packer{bytes_});
  ++size_;
}

void FileActionList::AddAll(const FileActionList& other) {
  bytes_ += other.bytes_;
  size_ += other.size_;
}

FileAction FileActionList::TakeAction(const char*& next) {
  FileAction action;
  CodeAction(action, Unpacker{next});
  return action;
}

std::optional<FileAction> OwnedAction::Of(const DataFile& file) {
  const auto* owned = dynamic_cast<const OwnedAction*>(file.origin.get());
  return owned != nullptr ? std::optional(owned->action()) : std::nullopt;
}

}  // namespace lakebed::delta
