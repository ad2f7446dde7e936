#include "lakebed/orc/encode.hpp"

#include <algorithm>
#include <array>

#include "duckdb/common/types/uuid.hpp"
#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/orc/types.hpp"

namespace lakebed {
namespace {

using duckdb::FlatVector;
using duckdb::hugeint_t;
using duckdb::idx_t;
using duckdb::Vector;

constexpr int64_t kUuidBytes = 16;
constexpr int64_t kNanosPerMilli = 1'000'000;

// Calls `set(batch, row, value)` for each row that is not NULL.
template <typename Source, typename Batch, typename Set>
void EncodeEach(const Vector& source, orc::ColumnVectorBatch& target, const Set& set) {
  auto& batch = dynamic_cast<Batch&>(target);
  const auto* values = reinterpret_cast<const Source*>(FlatVector::GetData(source));
  for (idx_t row = 0; row < target.numElements; ++row) {
    if (target.notNull[row] != 0) set(batch, row, values[row]);
  }
}

template <typename Source, typename Batch = orc::LongVectorBatch>
void EncodeNumbers(const Vector& source, orc::ColumnVectorBatch& target) {
  EncodeEach<Source, Batch>(source, target, [](Batch& batch, idx_t row, Source value) { batch.data[row] = value; });
}

void EncodeDecimals(const Vector& source, orc::ColumnVectorBatch& target) {
  const auto narrow = [](orc::Decimal64VectorBatch& batch, idx_t row, int64_t value) { batch.values[row] = value; };
  const auto wide = [](orc::Decimal128VectorBatch& batch, idx_t row, hugeint_t value) {
    batch.values[row] = orc::Int128(value.upper, value.lower);
  };
  switch (source.GetType().InternalType()) {
    case duckdb::PhysicalType::INT16:
      return EncodeEach<int16_t, orc::Decimal64VectorBatch>(source, target, narrow);
    case duckdb::PhysicalType::INT32:
      return EncodeEach<int32_t, orc::Decimal64VectorBatch>(source, target, narrow);
    case duckdb::PhysicalType::INT64:
      return EncodeEach<int64_t, orc::Decimal64VectorBatch>(source, target, narrow);
    default:
      return EncodeEach<hugeint_t, orc::Decimal128VectorBatch>(source, target, wide);
  }
}

void EncodeTimestamps(const Field& field, const Vector& source, orc::ColumnVectorBatch& target) {
  const int64_t per_second = TicksPerSecond(field.type);
  const auto split = [&](orc::TimestampVectorBatch& batch, idx_t row, int64_t ticks) {
    const int64_t rest = ticks % per_second;
    batch.data[row] = ticks / per_second - (rest < 0 ? 1 : 0);
    batch.nanoseconds[row] = (rest < 0 ? rest + per_second : rest) * (kNanosPerSecond / per_second);
    // ORC rounds seconds towards 1970, and has no minus zero.
    if (batch.data[row] == -1 && batch.nanoseconds[row] >= kNanosPerMilli) {
      throw Error(ErrorKind::kUnsupported, "\"", field.name,
                  "\" holds a time within the last second of 1969, which an ",
                  "ORC file would store a second late. Set the property 'write.format.default' to 'parquet'.");
    }
  };
  EncodeEach<int64_t, orc::TimestampVectorBatch>(source, target, split);
}

void EncodeBytes(const Vector& source, orc::ColumnVectorBatch& target) {
  const auto point = [](orc::StringVectorBatch& batch, idx_t row, const duckdb::string_t& value) {
    batch.data[row] = const_cast<char*>(value.GetData());
    batch.length[row] = static_cast<int64_t>(value.GetSize());
  };
  EncodeEach<duckdb::string_t, orc::StringVectorBatch>(source, target, point);
}

void EncodeUuids(const Vector& source, orc::ColumnVectorBatch& target) {
  dynamic_cast<orc::StringVectorBatch&>(target).blob.resize(target.numElements * kUuidBytes);
  const auto spell = [](orc::StringVectorBatch& batch, idx_t row, hugeint_t value) {
    batch.data[row] = batch.blob.data() + row * kUuidBytes;
    batch.length[row] = kUuidBytes;
    duckdb::BaseUUID::ToBlob(value, reinterpret_cast<duckdb::data_ptr_t>(batch.data[row]));
  };
  EncodeEach<hugeint_t, orc::StringVectorBatch>(source, target, spell);
}

void EncodeLeaf(const Field& field, const Vector& source, orc::ColumnVectorBatch& target) {
  using enum LogicalTypeId;
  switch (field.type.id()) {
    case BOOLEAN:
      return EncodeNumbers<bool>(source, target);
    case INTEGER:
    case DATE:
      return EncodeNumbers<int32_t>(source, target);
    case BIGINT:
    case TIME:
      return EncodeNumbers<int64_t>(source, target);
    case FLOAT:
      return EncodeNumbers<float, orc::DoubleVectorBatch>(source, target);
    case DOUBLE:
      return EncodeNumbers<double, orc::DoubleVectorBatch>(source, target);
    case DECIMAL:
      return EncodeDecimals(source, target);
    case VARCHAR:
    case BLOB:
      return EncodeBytes(source, target);
    case UUID:
      return EncodeUuids(source, target);
    default:
      return EncodeTimestamps(field, source, target);
  }
}

}  // namespace

OrcEncoder::OrcEncoder(const Schema& schema, duckdb::DataChunk& rows, orc::ColumnVectorBatch& batch) {
  batch.resize(rows.size());
  batch.numElements = rows.size();
  std::fill_n(batch.notNull.data(), rows.size(), 1);
  EncodeMembers(schema.fields, rows.data, rows.size(), nullptr, dynamic_cast<orc::StructVectorBatch&>(batch).fields);
}

void OrcEncoder::EncodeMembers(const std::vector<Field>& fields, std::span<Vector> sources, idx_t count,
                               const char* parent, std::span<orc::ColumnVectorBatch* const> targets) {
  for (size_t i = 0; i < fields.size(); ++i) Encode(fields[i], sources[i], count, parent, *targets[i]);
}

void OrcEncoder::Encode(const Field& field, Vector& source, idx_t count, const char* parent,
                        orc::ColumnVectorBatch& target) {
  target.resize(count);
  target.numElements = count;
  target.hasNulls = false;
  const duckdb::ValidityMask& validity = FlatVector::Validity(source);
  for (idx_t row = 0; row < count; ++row) {
    const bool has_value = validity.RowIsValid(row) && (parent == nullptr || parent[row] != 0);
    target.notNull[row] = has_value ? 1 : 0;
    target.hasNulls |= !has_value;
  }
  if (field.type.id() == LogicalTypeId::STRUCT) {
    EncodeMembers(field.children, duckdb::StructVector::GetEntries(source), count, target.notNull.data(),
                  dynamic_cast<orc::StructVectorBatch&>(target).fields);
  } else if (field.type.id() == LogicalTypeId::LIST) {
    auto& list = dynamic_cast<orc::ListVectorBatch&>(target);
    Vector& elements = PackLists(source, list, list.offsets.data());
    Encode(field.children[0], elements, list.offsets[count], nullptr, *list.elements);
  } else if (field.type.id() == LogicalTypeId::MAP) {
    auto& map = dynamic_cast<orc::MapVectorBatch&>(target);
    Vector& pairs = PackLists(source, map, map.offsets.data());
    const std::array targets = {map.keys.get(), map.elements.get()};
    EncodeMembers(field.children, duckdb::StructVector::GetEntries(pairs), map.offsets[count], nullptr, targets);
  } else {
    EncodeLeaf(field, source, target);
  }
}

Vector& OrcEncoder::PackLists(Vector& source, const orc::ColumnVectorBatch& lists, int64_t* offsets) {
  const auto* entries = FlatVector::GetData<duckdb::list_entry_t>(source);
  std::vector<duckdb::sel_t> chosen;
  offsets[0] = 0;
  for (idx_t row = 0; row < lists.numElements; ++row) {
    for (idx_t i = 0; lists.notNull[row] != 0 && i < entries[row].length; ++i)
      chosen.push_back(entries[row].offset + i);
    offsets[row + 1] = static_cast<int64_t>(chosen.size());
  }
  const Vector& elements = duckdb::ListVector::GetChild(source);
  Vector& packed = packed_.emplace_back(elements.GetType(), std::max<size_t>(chosen.size(), 1));
  if (!chosen.empty()) {
    duckdb::VectorOperations::Copy(elements, packed, duckdb::SelectionVector(chosen.data(), chosen.size()),
                                   chosen.size(), 0, 0);
  }
  return packed;
}

}  // namespace lakebed
