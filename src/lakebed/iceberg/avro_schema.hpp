#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace lakebed::iceberg {

inline constexpr int kMaxAvroDepth = 32;

struct AvroType {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kInteger,  // int, long and enum, which are encoded alike.
    kFloat,
    kDouble,
    kBytes,  // Also string.
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };

  struct Child {
    const AvroType* type = nullptr;
    // Iceberg's `field-id` of a record's field; -1 where there is none.
    int32_t id = -1;
  };

  Kind kind = Kind::kNull;
  size_t fixed_size = 0;
  // A union's branches, an array's or a map's item, or a record's fields. Fields that take no bytes are left out and
  // such items are refused, so that decoding takes time in proportion to the bytes.
  std::vector<Child> children;
  int depth = 1;
};

// What is needed of a file's schema to decode it. Names are dropped, since Iceberg matches fields by id.
class AvroSchema {
 public:
  // Throws kCorrupt with `path`.
  AvroSchema(std::string_view json, std::string_view path);
  AvroSchema(const AvroSchema&) = delete;
  AvroSchema& operator=(const AvroSchema&) = delete;

  // Always a record.
  const AvroType& root() const { return *root_; }

 private:
  std::deque<AvroType> types_;
  const AvroType* root_ = nullptr;
};

}  // namespace lakebed::iceberg
