#include "lakebed/iceberg/avro_coding.hpp"

#include <utility>

#include "lakebed/iceberg/damage.hpp"

namespace lakebed::iceberg {

void AvroDecoder::Fail(std::string_view reason) const { ThrowDamaged(path_, reason); }

std::optional<int32_t> AvroDecoder::OptionalInt(const AvroType& type) {
  const std::optional<int64_t> value = OptionalLong(type);
  if (!value) return std::nullopt;
  if (!std::in_range<int32_t>(*value)) Fail("an int is out of range");
  return static_cast<int32_t>(*value);
}

AvroSlice AvroDecoder::Slice(const AvroType& type) {
  const AvroType& branch = Branch(type);
  if (branch.kind == AvroType::Kind::kNull) return {};
  const char* start = next_;
  Skip(branch);
  return {&branch, {start, static_cast<size_t>(next_ - start)}};
}

void AvroDecoder::Skip(const AvroType& type) {
  using Kind = AvroType::Kind;
  // Statistics are most of a manifest, so the fields of their records are skipped without a call for each.
  const auto skip_record = [this](const AvroType& record) {
    for (const AvroType::Child& field : record.children) {
      if (field.type->kind == Kind::kInteger) {
        Long();
      } else if (field.type->kind == Kind::kBytes) {
        Bytes();
      } else {
        Skip(*field.type);
      }
    }
  };
  switch (type.kind) {
    case Kind::kNull:
      break;
    case Kind::kBoolean:
      Fixed(1);
      break;
    case Kind::kInteger:
      Long();
      break;
    case Kind::kFloat:
      Fixed(sizeof(float));
      break;
    case Kind::kDouble:
      Fixed(sizeof(double));
      break;
    case Kind::kBytes:
      Bytes();
      break;
    case Kind::kFixed:
      Fixed(type.fixed_size);
      break;
    case Kind::kRecord:
      skip_record(type);
      break;
    case Kind::kArray: {
      const AvroType& item = *type.children[0].type;
      Repeat([&] { item.kind == Kind::kRecord ? skip_record(item) : Skip(item); });
      break;
    }
    case Kind::kMap:
      Repeat([&] {
        Bytes();
        Skip(*type.children[0].type);
      });
      break;
    case Kind::kUnion:
      Skip(Branch(type));
      break;
  }
}

void AvroEncoder::Long(int64_t value) {
  uint64_t zigzag = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
  bytes_ += static_cast<char>(zigzag);
}

void AvroEncoder::Bytes(std::string_view value) {
  Long(static_cast<int64_t>(value.size()));
  Raw(value);
}

bool AvroEncoder::Optional(bool present) {
  Long(present ? 1 : 0);
  return present;
}

void AvroEncoder::OptionalLong(std::optional<int64_t> value) {
  if (Optional(value.has_value())) Long(*value);
}

void AvroEncoder::OptionalBytes(std::optional<std::string_view> value) {
  if (Optional(value.has_value())) Bytes(*value);
}

void AvroEncoder::Collection(size_t count, std::string_view items) {
  if (count > 0) {
    Long(static_cast<int64_t>(count));
    Raw(items);
  }
  Long(0);
}

}  // namespace lakebed::iceberg
