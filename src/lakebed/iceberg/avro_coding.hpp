#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lakebed/iceberg/avro_schema.hpp"

namespace lakebed::iceberg {

// A value that has not been decoded. Without a type, it is null or absent.
struct AvroSlice {
  const AvroType* type = nullptr;
  std::string_view bytes;
};

// Decodes Avro's binary encoding. Whatever does not fit throws kCorrupt with `path`. Results point into the bytes.
class AvroDecoder {
 public:
  AvroDecoder(std::string_view bytes, std::string_view path)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), path_(path) {}

  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }
  [[noreturn]] void Fail(std::string_view reason) const;

  int64_t Long() {
    uint64_t zigzag = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      zigzag |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
    }
    Fail("a number is cut short or too long");
  }

  std::string_view Fixed(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - next_)) Fail("it is cut short");
    next_ += size;
    return {next_ - size, size};
  }

  std::string_view Bytes() { return Fixed(static_cast<uint64_t>(Long())); }

  // The type of the value that follows: of a union, the chosen branch.
  const AvroType& Branch(const AvroType&&) = delete;
  const AvroType& Branch(const AvroType& type) {
    if (type.kind != AvroType::Kind::kUnion) return type;
    const auto index = static_cast<uint64_t>(Long());
    if (index >= type.children.size()) Fail("a union has no such branch");
    return *type.children[index].type;
  }

  // These read a value of `type`, which may be a union. A null gives nothing, and any other kind is an error.
  std::optional<int64_t> OptionalLong(const AvroType& type) {
    return Holds(type, AvroType::Kind::kInteger) != nullptr ? std::optional(Long()) : std::nullopt;
  }
  std::optional<std::string_view> OptionalBytes(const AvroType& type) {
    return Holds(type, AvroType::Kind::kBytes) != nullptr ? std::optional(Bytes()) : std::nullopt;
  }
  std::optional<bool> OptionalBool(const AvroType& type) {
    return Holds(type, AvroType::Kind::kBoolean) != nullptr ? std::optional(Fixed(1)[0] != 0) : std::nullopt;
  }
  std::optional<int32_t> OptionalInt(const AvroType& type);
  AvroSlice Slice(const AvroType& type);
  void Skip(const AvroType& type);

  // Calls `read(id, type)`, which must read or skip the value, for each field of a record that may be null.
  template <typename Read>
  void ForEachField(const AvroType& type, const Read& read) {
    if (const AvroType* record = Holds(type, AvroType::Kind::kRecord)) {
      for (const AvroType::Child& field : record->children) read(field.id, *field.type);
    }
  }

  // Calls `read(type)` likewise for each item of an array that may be null.
  template <typename Read>
  void ForEachItem(const AvroType& type, const Read& read) {
    if (const AvroType* array = Holds(type, AvroType::Kind::kArray)) {
      Repeat([&] { read(*array->children[0].type); });
    }
  }

  // Calls `read()` for each item in the blocks of an array or a map.
  template <typename Read>
  void Repeat(const Read& read) {
    while (const int64_t signed_count = Long()) {
      auto count = static_cast<uint64_t>(signed_count);
      if (signed_count < 0) {
        count = 0 - count;
        Long();  // The block's size in bytes.
      }
      for (; count > 0; --count) read();
    }
  }

 private:
  const AvroType* Holds(const AvroType& type, AvroType::Kind kind) {
    const AvroType& branch = Branch(type);
    if (branch.kind == kind) return &branch;
    if (branch.kind != AvroType::Kind::kNull) Fail("a field has the wrong type");
    return nullptr;
  }

  const char* next_;
  const char* end_;
  std::string_view path_;
};

// Appends values in Avro's binary encoding. An optional value is a union whose first branch is null.
class AvroEncoder {
 public:
  void Long(int64_t value);
  void Bool(bool value) { bytes_ += static_cast<char>(value); }
  void Raw(std::string_view bytes) { bytes_ += bytes; }
  void Bytes(std::string_view value);
  // Writes the branch, and returns `present`.
  bool Optional(bool present);
  void OptionalLong(std::optional<int64_t> value);
  void OptionalBytes(std::optional<std::string_view> value);
  // An array or a map of `count` encoded items.
  void Collection(size_t count, std::string_view items);

  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace lakebed::iceberg
