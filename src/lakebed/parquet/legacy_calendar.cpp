#include "lakebed/parquet/legacy_calendar.hpp"

#include <string_view>

#include "duckdb/common/type_visitor.hpp"
#include "duckdb/common/types/date.hpp"
#include "duckdb/common/types/interval.hpp"
#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "lakebed/parquet/engine.hpp"

namespace lakebed::parquet {
namespace {

// In days since 1970.
constexpr int64_t kFirstGregorianDay = -141427;
// 1 March 4801 BC in the Julian calendar, from which the formula below counts.
constexpr int64_t kJulianOrigin = -2440588 - 32082;

// The Gregorian day with the year, month and day that `day` has in the Julian calendar.
int64_t FromJulian(int64_t day) {
  if (day < kJulianOrigin) return day;
  const int64_t years = (4 * (day - kJulianOrigin) + 3) / 1461;
  const int64_t since_march = day - kJulianOrigin - 1461 * years / 4;
  const int64_t months = (5 * since_march + 2) / 153;
  const auto year = static_cast<int32_t>(years - 4800 + months / 10);
  const auto month = static_cast<int32_t>(months + 3 - 12 * (months / 10));
  return duckdb::Date::FromDate(year, month, 1).days + since_march - (153 * months + 2) / 5;
}

bool IsDayOrInstant(const LogicalType& type) {
  return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP_TZ;
}

}  // namespace

bool LegacyCalendar::MayApply(const std::string& path) {
  // As in part-00012-UUID.c000.snappy.parquet.
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  return name.starts_with("part-") && name.ends_with(".parquet") && name.find_first_not_of("0123456789", 5) == 10 &&
         name[10] == '-';
}

bool LegacyCalendar::RulesOut(const Value& lower_bound) {
  if (lower_bound.IsNull() || !IsDayOrInstant(lower_bound.type())) return false;
  return lower_bound.type().id() == LogicalTypeId::DATE
             ? lower_bound.GetValueUnsafe<int32_t>() >= kFirstGregorianDay
             : lower_bound.GetValueUnsafe<int64_t>() >= kFirstGregorianDay * duckdb::Interval::MICROS_PER_DAY;
}

bool LegacyCalendar::HoldsDays(const LogicalType& type) { return duckdb::TypeVisitor::Contains(type, IsDayOrInstant); }

const LegacyCalendar::Marks& LegacyCalendar::marks() {
  std::call_once(read_, [this] {
    const auto keys = FooterKeys(context_, file_);
    const auto version = keys.find("org.apache.spark.version");
    if (version == keys.end()) return;
    marks_.dates = version->second < "3.0.0" || keys.contains("org.apache.spark.legacyDateTime");
    marks_.int96 = version->second < "3.1.0" || keys.contains("org.apache.spark.legacyINT96");
  });
  return marks_;
}

template <typename Count>
void LegacyCalendar::RebaseLeaf(duckdb::Vector& stored, int64_t per_day, bool Marks::* mark) {
  stored.Flatten();
  Count* counts = duckdb::FlatVector::GetDataMutableUnsafe<Count>(stored);
  const auto& validity = duckdb::FlatVector::Validity(stored);
  for (duckdb::idx_t row = 0; row < stored.size(); ++row) {
    if (counts[row] >= kFirstGregorianDay * per_day || !validity.RowIsValid(row)) continue;
    if (!(marks().*mark)) return;
    const int64_t day = (counts[row] + 1) / per_day - 1;
    counts[row] += static_cast<Count>((FromJulian(day) - day) * per_day);
  }
}

void LegacyCalendar::Rebase(const Conversion& conversion, const LogicalType& type, duckdb::Vector& stored) {
  if (conversion.kind == Conversion::Kind::kConstant || !HoldsDays(type)) return;
  const LogicalTypeId stored_type = stored.GetType().id();
  if (conversion.kind == Conversion::Kind::kOnlyMember) {
    Rebase(conversion.children[0], duckdb::StructType::GetChildType(type, 0), stored);
  } else if (type.id() == LogicalTypeId::STRUCT) {
    stored.Flatten();
    for (size_t i = 0; i < conversion.children.size(); ++i) {
      const Conversion& member = conversion.children[i];
      if (member.kind == Conversion::Kind::kConstant) continue;
      Rebase(member, duckdb::StructType::GetChildType(type, i),
             duckdb::StructVector::GetEntries(stored)[member.stored.GetPrimaryIndex()]);
    }
  } else if (type.IsNested()) {
    stored.Flatten();
    Rebase(conversion.children[0], duckdb::ListType::GetChildType(type), duckdb::ListVector::GetChildMutable(stored));
  } else if (stored_type == LogicalTypeId::DATE) {
    RebaseLeaf<int32_t>(stored, 1, &Marks::dates);
  } else if (stored_type == LogicalTypeId::TIMESTAMP_TZ || stored_type == LogicalTypeId::TIMESTAMP) {
    // DuckDB gives INT96 no zone.
    RebaseLeaf<int64_t>(stored, duckdb::Interval::MICROS_PER_DAY,
                        stored_type == LogicalTypeId::TIMESTAMP ? &Marks::int96 : &Marks::dates);
  }
}

}  // namespace lakebed::parquet
