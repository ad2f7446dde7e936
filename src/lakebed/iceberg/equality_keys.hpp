#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/types/data_chunk.hpp"
#include "lakebed/iceberg/manifest.hpp"
#include "lakebed/iceberg/table_state.hpp"

namespace lakebed::iceberg {

// The columns by which an equality delete file matches rows, dropped ones included.
class KeyColumns {
 public:
  KeyColumns(const std::vector<TypedField>& key, const TableState& state, const Layout& layout);

  // Just the key's fields, within their structs.
  const Schema& schema() const { return schema_; }
  // Equal when the same files give the same keys.
  const std::string& signature() const { return signature_; }
  // Gives each row of a chunk of that schema bytes that are equal just when the keys are, NULL being equal to NULL.
  void Encode(duckdb::DataChunk& chunk, const std::function<void(const duckdb::string_t* keys)>& use) const;

 private:
  Schema schema_;
  std::string signature_;
  // For each field of the key, the positions from its column down.
  std::vector<std::vector<size_t>> routes_;
};

// The encoded keys of one equality delete file.
class KeyList {
 public:
  void Add(std::string_view key);
  size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t index) const;
  size_t memory_size() const { return bytes_.capacity() + ends_.capacity() * sizeof(size_t); }

 private:
  std::string bytes_;
  std::vector<size_t> ends_;
};

// One hash table over the keys of several files, so that a row costs one probe however many files apply to it.
class KeySet {
 public:
  explicit KeySet(std::vector<std::shared_ptr<const KeyList>> lists);

  bool Contains(std::string_view key) const { return slots_[SlotOf(key, HashOf(key))].data != nullptr; }
  size_t memory_size() const;

 private:
  struct Slot {
    const char* data = nullptr;
    uint32_t size = 0;
    uint32_t hash_tail = 0;
  };

  static uint64_t HashOf(std::string_view key) { return std::hash<std::string_view>()(key); }
  // Where the key is, or would go.
  size_t SlotOf(std::string_view key, uint64_t hash) const;

  std::vector<std::shared_ptr<const KeyList>> lists_;
  std::vector<Slot> slots_;
};

}  // namespace lakebed::iceberg
