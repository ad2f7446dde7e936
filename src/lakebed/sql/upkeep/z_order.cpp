#include "lakebed/sql/upkeep/z_order.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string_view>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/string_util.hpp"
#include "duckdb/common/vector_operations/binary_executor.hpp"
#include "duckdb/function/scalar_function.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/sql/scan/scan.hpp"
#include "lakebed/sql/upkeep/upkeep.hpp"
#include "lakebed/sql/write/fetch_rows.hpp"

namespace lakebed::sql {
namespace {

constexpr size_t kMostRankBits = 12;
constexpr size_t kSampledRows = size_t{1} << kMostRankBits;
constexpr size_t kMostZColumns = 32;

// The start of a value's sort key.
using KeyPrefix = std::array<unsigned char, 56>;

// The values from `lowest` up to the next range's, and their bits of the Z value.
struct RankRange {
  KeyPrefix lowest;
  std::array<unsigned char, sizeof(uint64_t)> bits;
};

KeyPrefix PrefixOf(std::string_view key) {
  KeyPrefix prefix{};
  std::memcpy(prefix.data(), key.data(), std::min(key.size(), prefix.size()));
  return prefix;
}

void ZBits(duckdb::DataChunk& arguments, duckdb::ExpressionState&, duckdb::Vector& result) {
  const auto look_up = [](duckdb::string_t key, duckdb::string_t table) {
    const std::span ranges(reinterpret_cast<const RankRange*>(table.GetData()), table.GetSize() / sizeof(RankRange));
    const KeyPrefix prefix = PrefixOf(ViewOf(key));
    const auto after = std::ranges::partition_point(ranges, [&](const RankRange& range) {
      return std::memcmp(range.lowest.data(), prefix.data(), prefix.size()) <= 0;
    });
    uint64_t bits = 0;
    if (after != ranges.begin()) std::memcpy(&bits, (after - 1)->bits.data(), sizeof(bits));
    return bits;
  };
  duckdb::BinaryExecutor::Execute<duckdb::string_t, duckdb::string_t, uint64_t>(arguments.data[0], arguments.data[1],
                                                                                result, arguments.size(), look_up);
}

Value RangesOf(std::vector<KeyPrefix> sample, size_t column, size_t columns) {
  const size_t rank_bits = std::min(kMostRankBits, 64 / columns);
  std::ranges::sort(sample);
  std::vector<RankRange> ranges;
  for (auto run = sample.begin(); run != sample.end();) {
    const auto end = std::upper_bound(run, sample.end(), *run);
    // The middle of its run, so that two frequent values differ in the highest bit.
    const uint64_t rank = (((run - sample.begin()) + (end - sample.begin())) << (rank_bits - 1)) / sample.size();
    uint64_t bits = 0;
    for (size_t bit = 0; bit < rank_bits; ++bit) bits |= (rank >> bit & 1) << (bit * columns + columns - 1 - column);
    std::memcpy(ranges.emplace_back(RankRange{*run}).bits.data(), &bits, sizeof(bits));
    run = end;
  }
  return Value::BLOB(reinterpret_cast<const duckdb::data_t*>(ranges.data()), ranges.size() * sizeof(RankRange));
}

}  // namespace

std::string ZColumnSql(const Table& table, const TableMetadata& metadata, const std::string& name) {
  const std::vector<std::string> parts =
      metadata.schema.Find(name) != nullptr ? std::vector{name} : duckdb::StringUtil::Split(name, '.');
  std::string sql;
  const Field* field = nullptr;
  for (const std::string& part : parts) {
    const std::vector<Field>& members = field == nullptr ? metadata.schema.fields : field->children;
    const auto found =
        std::ranges::find_if(members, [&](const Field& each) { return duckdb::StringUtil::CIEquals(each.name, part); });
    if (found == members.end() || (field != nullptr && field->type.id() != LogicalTypeId::STRUCT)) {
      throw Error(ErrorKind::kInvalidInput, "Table ", table.name, " has no column ", name, " to order by");
    }
    sql = field == nullptr ? duckdb::SQLQuotedIdentifier::ToString(found->name)
                           : Concat("struct_extract(", sql, ", ", Value(found->name).ToSQLString(), ")");
    field = &*found;
  }
  const auto is_its_partition = [&](const PartitionField& partition) {
    return partition.source_id == field->id && partition.transform.kind == Transform::Kind::kIdentity;
  };
  if (field == nullptr || std::ranges::any_of(metadata.spec.fields, is_its_partition)) {
    throw Error(ErrorKind::kInvalidInput, "Cannot order table ", table.name, " by \"", name,
                "\". Name columns that it is not partitioned by.");
  }
  return sql;
}

std::string ZOrderSql(InnerQuery& query, const Table& table, const ViewPtr& rows,
                      const std::vector<std::string>& columns) {
  if (columns.size() == 1) return columns.front();
  if (columns.size() > kMostZColumns)
    throw Error(ErrorKind::kInvalidInput, "ZORDER takes at most ", kMostZColumns, " columns");
  duckdb::vector<std::string> keys;
  // Without the empty text, the key of a short type would be a number and no BLOB.
  for (const std::string& column : columns)
    keys.push_back(Concat("create_sort_key(", column, ", 'ASC NULLS FIRST', '', 'ASC NULLS FIRST')"));
  const auto source = std::make_shared<ScanSource>(table.runtime, table.name, rows);
  const auto sample = FetchRows(query, Concat("SELECT ", duckdb::StringUtil::Join(keys, ", "), " FROM ",
                                              ScanSql(source), " USING SAMPLE reservoir(", kSampledRows, " ROWS)"));
  duckdb::vector<std::string> terms;
  for (size_t column = 0; column < keys.size(); ++column) {
    std::vector<KeyPrefix> prefixes;
    prefixes.reserve(sample.size());
    for (const std::vector<Value>& row : sample) prefixes.push_back(PrefixOf(duckdb::StringValue::Get(row[column])));
    const std::string variable = Concat("lakebed_z_ranges_", column);
    query.context().config.SetUserVariable(variable, RangesOf(std::move(prefixes), column, keys.size()));
    terms.push_back(Concat("lakebed_z_bits(", keys[column], ", getvariable('", variable, "'))"));
  }
  return duckdb::StringUtil::Join(terms, " | ");
}

void RegisterZOrder(duckdb::ExtensionLoader& loader) {
  loader.RegisterFunction(
      duckdb::ScalarFunction("lakebed_z_bits", {LogicalType::BLOB, LogicalType::BLOB}, LogicalType::UBIGINT, ZBits));
}

}  // namespace lakebed::sql
