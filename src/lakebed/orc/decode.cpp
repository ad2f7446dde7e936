#include "lakebed/orc/decode.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/string_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/orc/types.hpp"

namespace lakebed {
namespace {

using duckdb::ColumnIndex;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::Vector;

bool HasValue(const orc::ColumnVectorBatch& source, idx_t row) { return !source.hasNulls || source.notNull[row] != 0; }

// Sets each row that is not NULL to `value(batch, row)`.
template <typename Target, typename Batch, typename Get>
void DecodeEach(const orc::ColumnVectorBatch& source, idx_t count, Vector& result, const Get& value) {
  const auto& batch = dynamic_cast<const Batch&>(source);
  auto* targets = reinterpret_cast<Target*>(FlatVector::GetDataMutable(result));
  for (idx_t row = 0; row < count; ++row) {
    if (HasValue(source, row)) targets[row] = static_cast<Target>(value(batch, row));
  }
}

template <typename Target, typename Batch>
void DecodeNumbers(const orc::ColumnVectorBatch& source, idx_t count, Vector& result) {
  DecodeEach<Target, Batch>(source, count, result, [](const Batch& batch, idx_t row) { return batch.data[row]; });
}

void DecodeDecimals(const orc::ColumnVectorBatch& source, idx_t count, Vector& result) {
  const auto narrow = [](const orc::Decimal64VectorBatch& batch, idx_t row) { return batch.values[row]; };
  const auto wide = [](const orc::Decimal128VectorBatch& batch, idx_t row) {
    return duckdb::hugeint_t(batch.values[row].getHighBits(), batch.values[row].getLowBits());
  };
  switch (result.GetType().InternalType()) {
    case duckdb::PhysicalType::INT16:
      return DecodeEach<int16_t, orc::Decimal64VectorBatch>(source, count, result, narrow);
    case duckdb::PhysicalType::INT32:
      return DecodeEach<int32_t, orc::Decimal64VectorBatch>(source, count, result, narrow);
    case duckdb::PhysicalType::INT64:
      return DecodeEach<int64_t, orc::Decimal64VectorBatch>(source, count, result, narrow);
    default:
      return DecodeEach<duckdb::hugeint_t, orc::Decimal128VectorBatch>(source, count, result, wide);
  }
}

void DecodeTimestamps(const orc::ColumnVectorBatch& source, idx_t count, Vector& result) {
  const int64_t per_second = TicksPerSecond(result.GetType());
  const auto ticks_of = [&](const orc::TimestampVectorBatch& batch, idx_t row) {
    const __int128 ticks =
        __int128{batch.data[row]} * per_second + batch.nanoseconds[row] / (kNanosPerSecond / per_second);
    if (ticks > INT64_MAX || ticks < -INT64_MAX) throw Error(ErrorKind::kCorrupt, "a timestamp is out of range");
    return ticks;
  };
  DecodeEach<int64_t, orc::TimestampVectorBatch>(source, count, result, ticks_of);
}

void DecodeBytes(const orc::ColumnVectorBatch& source, idx_t count, Vector& result) {
  // The library checks only the sum of the lengths, which may have wrapped around.
  const auto& lengths = dynamic_cast<const orc::StringVectorBatch&>(source).length;
  for (idx_t row = 0; row < count; ++row) {
    if (HasValue(source, row) && static_cast<uint64_t>(lengths[row]) > kLargestOrcBuffer) {
      throw Error(ErrorKind::kCorrupt, "a value has an impossible length");
    }
  }
  const auto copy = [&](const orc::StringVectorBatch& batch, idx_t row) {
    return duckdb::StringVector::AddStringOrBlob(result, batch.data[row], batch.length[row]);
  };
  DecodeEach<duckdb::string_t, orc::StringVectorBatch>(source, count, result, copy);
}

// What `wanted` asks of its part at `position`: null for nothing.
const ColumnIndex* WantedPart(const ColumnIndex& wanted, size_t position) {
  const auto& parts = wanted.GetChildIndexes();
  const auto found = std::ranges::find(parts, position, &ColumnIndex::GetPrimaryIndex);
  return parts.empty() ? &wanted : found == parts.end() ? nullptr : &*found;
}

void DecodeMembers(std::span<orc::ColumnVectorBatch* const> sources, const ColumnIndex& wanted, idx_t count,
                   Vector& result) {
  auto& members = duckdb::StructVector::GetEntries(result);
  for (size_t i = 0; i < members.size(); ++i) {
    if (const ColumnIndex* part = WantedPart(wanted, i)) {
      DecodeOrcColumn(*sources[i], *part, count, members[i]);
    } else {
      for (idx_t row = 0; row < count; ++row) FlatVector::SetNull(members[i], row, true);
      FlatVector::SetSize(members[i], count);
    }
  }
}

// Makes room for the elements, and returns how many there are.
idx_t DecodeListEntries(const orc::DataBuffer<int64_t>& offsets, idx_t count, Vector& result) {
  auto* entries = FlatVector::GetDataMutable<duckdb::list_entry_t>(result);
  for (idx_t row = 0; row < count; ++row) {
    if (offsets[row] > offsets[row + 1]) throw Error(ErrorKind::kCorrupt, "a list has a negative length");
    entries[row] = duckdb::list_entry_t(offsets[row], offsets[row + 1] - offsets[row]);
  }
  const idx_t total = count == 0 ? 0 : offsets[count];
  ListVector::Reserve(result, total);
  ListVector::SetListSize(result, total);
  return total;
}

void DecodeValues(const orc::ColumnVectorBatch& source, const ColumnIndex& wanted, idx_t count, Vector& result) {
  using enum LogicalTypeId;
  const ColumnIndex& element = wanted.GetChildIndexes().empty() ? wanted : wanted.GetChildIndexes().front();
  switch (result.GetType().id()) {
    case BOOLEAN:
      return DecodeNumbers<bool, orc::LongVectorBatch>(source, count, result);
    case INTEGER:
    case DATE:
      return DecodeNumbers<int32_t, orc::LongVectorBatch>(source, count, result);
    case BIGINT:
      return DecodeNumbers<int64_t, orc::LongVectorBatch>(source, count, result);
    case FLOAT:
      return DecodeNumbers<float, orc::DoubleVectorBatch>(source, count, result);
    case DOUBLE:
      return DecodeNumbers<double, orc::DoubleVectorBatch>(source, count, result);
    case DECIMAL:
      return DecodeDecimals(source, count, result);
    case BLOB:
      return DecodeBytes(source, count, result);
    case STRUCT:
      return DecodeMembers(dynamic_cast<const orc::StructVectorBatch&>(source).fields, wanted, count, result);
    case LIST: {
      const auto& list = dynamic_cast<const orc::ListVectorBatch&>(source);
      const idx_t total = DecodeListEntries(list.offsets, count, result);
      return DecodeOrcColumn(*list.elements, element, total, ListVector::GetChildMutable(result));
    }
    case MAP: {
      const auto& map = dynamic_cast<const orc::MapVectorBatch&>(source);
      const idx_t total = DecodeListEntries(map.offsets, count, result);
      const std::array sources = {map.keys.get(), map.elements.get()};
      return DecodeMembers(sources, element, total, ListVector::GetChildMutable(result));
    }
    default:
      return DecodeTimestamps(source, count, result);
  }
}

}  // namespace

void DecodeOrcColumn(const orc::ColumnVectorBatch& source, const ColumnIndex& wanted, idx_t count, Vector& result) {
  DecodeValues(source, wanted, count, result);
  for (idx_t row = 0; row < count && source.hasNulls; ++row) {
    if (!HasValue(source, row)) FlatVector::SetNull(result, row, true);
  }
  FlatVector::SetSize(result, count);
}

}  // namespace lakebed
