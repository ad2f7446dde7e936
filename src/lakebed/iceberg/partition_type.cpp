#include "lakebed/iceberg/partition_type.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/iceberg/values.hpp"

namespace lakebed::iceberg {
namespace {

Value DecodePartitionValue(const AvroSlice& slice, const Field& field, std::string_view path) {
  if (field.format_data.contains(kReadOnlyType)) return Value::BLOB_RAW(slice.bytes);
  AvroDecoder decoder(slice.bytes, path);
  switch (slice.type->kind) {
    case AvroType::Kind::kInteger:
      return FromStoredInteger(decoder.Long(), field.type);
    case AvroType::Kind::kBytes: {
      const std::string_view bytes = decoder.Bytes();
      const Value value = FromBytes(bytes, field.type);
      // Some writers store a UUID as Avro does, as text.
      const bool is_uuid_text = value.IsNull() && field.type.id() == LogicalTypeId::UUID;
      return is_uuid_text ? FromBytes(bytes, LogicalType::VARCHAR).DefaultTryCastAs(field.type).value_or(value) : value;
    }
    default:
      return FromBytes(slice.bytes, field.type);
  }
}

size_t DecimalByteWidth(const LogicalType& type) {
  return static_cast<size_t>(std::ceil((duckdb::DecimalType::GetWidth(type) * std::log2(10) + 1) / 8));
}

void EncodePartitionValue(const Value& value, const Field& field, AvroEncoder& encoder) {
  if (const std::optional<int64_t> number = StoredInteger(value)) {
    encoder.Long(*number);
    return;
  }
  const std::string bytes = ToBytes(value).value();
  if (field.fixed_length && std::cmp_not_equal(bytes.size(), *field.fixed_length)) {
    throw Error(ErrorKind::kSchema, "Partition field \"", field.name, "\" takes exactly ", *field.fixed_length,
                " bytes, and a value has ", bytes.size(), ".");
  }
  if (field.type.id() == LogicalTypeId::DECIMAL) {
    const char sign = static_cast<int8_t>(bytes[0]) < 0 ? '\xFF' : '\0';
    encoder.Raw(std::string(DecimalByteWidth(field.type) - bytes.size(), sign));
  } else if (field.type.InternalType() == duckdb::PhysicalType::VARCHAR && !field.fixed_length) {
    encoder.Long(static_cast<int64_t>(bytes.size()));
  }
  encoder.Raw(bytes);
}

std::string AvroTimestampJson(std::string_view unit, bool zoned) {
  return Concat(R"({"type":"long","logicalType":"timestamp-)", unit, R"(","adjust-to-utc":)",
                zoned ? "true}" : "false}");
}

std::string AvroTypeJson(const Field& field) {
  const auto fixed = [&](size_t size, const std::string& more) {
    return Concat(R"({"type":"fixed","name":"fixed_of_)", field.id, R"(","size":)", size, more, "}");
  };
  switch (field.type.id()) {
    case LogicalTypeId::BOOLEAN:
      return R"("boolean")";
    case LogicalTypeId::INTEGER:
      return R"("int")";
    case LogicalTypeId::BIGINT:
      return R"("long")";
    case LogicalTypeId::FLOAT:
      return R"("float")";
    case LogicalTypeId::DOUBLE:
      return R"("double")";
    case LogicalTypeId::VARCHAR:
      return R"("string")";
    case LogicalTypeId::DATE:
      return R"({"type":"int","logicalType":"date"})";
    case LogicalTypeId::TIME:
      return R"({"type":"long","logicalType":"time-micros"})";
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return AvroTimestampJson("micros", field.type.id() == LogicalTypeId::TIMESTAMP_TZ);
    case LogicalTypeId::TIMESTAMP_NS:
    case LogicalTypeId::TIMESTAMP_TZ_NS:
      return AvroTimestampJson("nanos", field.type.id() == LogicalTypeId::TIMESTAMP_TZ_NS);
    case LogicalTypeId::UUID:
      return fixed(16, R"(,"logicalType":"uuid")");
    case LogicalTypeId::DECIMAL:
      return fixed(DecimalByteWidth(field.type),
                   Concat(R"(,"logicalType":"decimal","precision":)", int{duckdb::DecimalType::GetWidth(field.type)},
                          R"(,"scale":)", int{duckdb::DecimalType::GetScale(field.type)}));
    default:
      return field.fixed_length ? fixed(*field.fixed_length, "") : R"("bytes")";
  }
}

// Avro allows only letters, digits and underscores. Readers go by the id, so any distinct name will do.
std::string AvroFieldName(const Field& field, std::set<std::string>& taken) {
  std::string name;
  for (const char character : field.name) {
    const bool is_digit = character >= '0' && character <= '9';
    const bool is_letter = (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
    if (is_digit && name.empty()) name += '_';
    name += is_digit || is_letter || character == '_' ? std::string(1, character)
                                                      : "_x" + DisplayText(Value::BLOB_RAW(std::string(1, character)));
  }
  while (name.empty() || !taken.insert(name).second) name += '_';
  return name;
}

}  // namespace

std::vector<Value> PartitionType::Decode(const AvroSlice& record, std::string_view path) const {
  std::vector<Value> partition;
  partition.reserve(fields.size());
  for (const Field& field : fields) partition.emplace_back(field.type);
  if (record.type == nullptr || fields.empty()) return partition;
  AvroDecoder decoder(record.bytes, path);
  size_t position = 0;
  decoder.ForEachField(*record.type, [&](int32_t id, const AvroType& type) {
    const AvroSlice slice = decoder.Slice(type);
    // Early writers numbered the fields by position, whatever the spec said.
    const bool by_position =
        record.type->children.size() == fields.size() && std::ranges::find(fields, id, &Field::id) == fields.end();
    const size_t index = by_position ? position : std::ranges::find(fields, id, &Field::id) - fields.begin();
    ++position;
    if (index == fields.size() || slice.type == nullptr) return;
    partition[index] = DecodePartitionValue(slice, fields[index], path);
    if (partition[index].IsNull()) {
      ThrowDamaged(path, "a value of partition field \"", fields[index].name, "\" is no ",
                   fields[index].type.ToString());
    }
  });
  return partition;
}

void PartitionType::Encode(const std::vector<Value>& partition, AvroEncoder& encoder) const {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (encoder.Optional(!partition[i].IsNull())) EncodePartitionValue(partition[i], fields[i], encoder);
  }
}

std::string PartitionType::AvroFieldsJson() const {
  JsonWriter json;
  json.BeginArray();
  std::set<std::string> taken;
  for (const Field& field : fields) {
    const std::string name = AvroFieldName(field, taken);
    json.BeginObject().Key("name").String(name);
    if (name != field.name) json.Key("iceberg-field-name").String(field.name);
    json.Key("type").BeginArray().String("null").Raw(AvroTypeJson(field)).EndArray();
    json.Key("default").Null().Key("field-id").Int(field.id).EndObject();
  }
  return json.EndArray().Take();
}

std::string PartitionType::Key(const std::vector<Value>& partition) const {
  AvroEncoder key;
  key.Long(spec.id);
  for (const Value& value : partition) {
    if (key.Optional(!value.IsNull())) key.Bytes(IsNan(value) ? "NaN" : ToBytes(value).value_or(""));
  }
  return std::move(key.bytes());
}

bool PartitionType::IsUnpartitioned() const {
  return std::ranges::all_of(
      spec.fields, [](const PartitionField& field) { return field.transform.kind == Transform::Kind::kVoid; });
}

bool PartitionType::IsWritable() const {
  return std::ranges::none_of(fields, [](const Field& field) { return field.format_data.contains(kReadOnlyType); });
}

void PartitionType::CheckWritable() const {
  if (IsWritable()) return;
  throw Error(ErrorKind::kUnsupported, "Lakebed cannot write files of the partition spec ", SpecFieldsJson(spec),
              ", which has an unknown transform or source column. It can read them.");
}

Field PartitionValueField(const PartitionField& field, const Field* source) {
  Field value;
  value.id = field.id;
  value.name = field.name;
  const bool is_void = field.transform.kind == Transform::Kind::kVoid;
  if (source == nullptr && is_void) {
    value.type = LogicalType::INTEGER;
  } else if (source == nullptr || field.transform.kind == Transform::Kind::kUnknown || source->type.IsNested()) {
    value.type = LogicalType::BLOB;
    value.format_data[kReadOnlyType] = field.transform.ToString();
  } else {
    value.type = field.transform.ResultType(source->type);
    if (is_void || field.transform.kind == Transform::Kind::kIdentity) value.fixed_length = source->fixed_length;
  }
  return value;
}

}  // namespace lakebed::iceberg
