#include "lakebed/sql/scan/comparison.hpp"

#include <cstdlib>

#include "duckdb/common/types/interval.hpp"

namespace lakebed::sql {
namespace {

using Op = Predicate::Op;

constexpr int64_t kMicrosPerDay = duckdb::Interval::MICROS_PER_DAY;

// Whether the cast keeps every value as it is, and so their order.
bool KeepsValues(const LogicalType& from, const LogicalType& to) {
  using enum LogicalTypeId;
  if (from.IsIntegral() && (to.IsIntegral() || to.id() == DECIMAL)) {
    // TRY_CAST and a failing cast only take rows away.
    return true;
  }
  if (from.id() == DECIMAL && to.id() == DECIMAL) {
    return duckdb::DecimalType::GetScale(from) <= duckdb::DecimalType::GetScale(to);
  }
  return to.id() == DOUBLE &&
         (from.id() == TINYINT || from.id() == SMALLINT || from.id() == INTEGER || from.id() == FLOAT);
}

Predicate CompareWidened(const Field& field, Op op, const Value& constant) {
  const auto nearest = constant.DefaultTryCastAs(field.type);
  const auto back = nearest ? nearest->DefaultTryCastAs(constant.type()) : std::nullopt;
  if (!back) return {};
  if (*back == constant) return Predicate::On(field.id, op, {*nearest});
  // The constant lies between `nearest` and its neighbour.
  const bool rounded_up = *back > constant;
  if (op == Op::kLess || op == Op::kLessOrEqual) {
    return Predicate::On(field.id, rounded_up ? Op::kLess : Op::kLessOrEqual, {*nearest});
  }
  if (op == Op::kGreater || op == Op::kGreaterOrEqual) {
    return Predicate::On(field.id, rounded_up ? Op::kGreaterOrEqual : Op::kGreater, {*nearest});
  }
  return op == Op::kIn ? Predicate::Or({}) : Predicate();
}

bool IsDayOrInstant(LogicalTypeId type) {
  return type == LogicalTypeId::DATE || type == LogicalTypeId::TIMESTAMP || type == LogicalTypeId::TIMESTAMP_TZ;
}

Value TimeOfType(int64_t micros, const LogicalType& type) {
  if (type.id() == LogicalTypeId::TIMESTAMP_TZ) return Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(micros));
  return Value::TIMESTAMP(duckdb::timestamp_t(micros)).DefaultCastAs(type);
}

// A cast between dates and timestamps drops at most the time of day, and no zone is more than a day from UTC.
Predicate CompareTimes(const Field& field, Op op, const Value& constant) {
  constexpr int64_t kMostDays = 10'000'000;
  const bool is_date = constant.type().id() == LogicalTypeId::DATE;
  const int64_t stored = is_date ? constant.GetValueUnsafe<int32_t>() : constant.GetValueUnsafe<int64_t>();
  if (op == Op::kNotEqual || std::abs(is_date ? stored : stored / kMicrosPerDay) > kMostDays) return {};
  const int64_t micros = is_date ? stored * kMicrosPerDay : stored;
  const bool zoned =
      field.type.id() == LogicalTypeId::TIMESTAMP_TZ || constant.type().id() == LogicalTypeId::TIMESTAMP_TZ;
  // Twice that, since a local time that a zone skipped is moved, by a whole day where a zone crossed the date line.
  const int64_t slack = zoned ? 2 * kMicrosPerDay : 0;
  const int64_t last = micros + (is_date ? kMicrosPerDay - 1 : 0);

  std::vector<Predicate> limits;
  if (op != Op::kLess && op != Op::kLessOrEqual) {
    limits.push_back(Predicate::On(field.id, Op::kGreaterOrEqual,
                                   {TimeOfType((op == Op::kGreater ? last + 1 : micros) - slack, field.type)}));
  }
  if (op != Op::kGreater && op != Op::kGreaterOrEqual) {
    limits.push_back(Predicate::On(field.id, Op::kLessOrEqual,
                                   {TimeOfType((op == Op::kLess ? micros - 1 : last) + slack, field.type)}));
  }
  return Predicate::And(std::move(limits));
}

}  // namespace

Predicate CompareAsType(const Field& field, Op op, const Value& constant) {
  if (field.type.id() == LogicalTypeId::GEOMETRY) return {};
  if (constant.type() == field.type) return Predicate::On(field.id, op, {constant});
  if (KeepsValues(field.type, constant.type())) return CompareWidened(field, op, constant);
  if (IsDayOrInstant(field.type.id()) && IsDayOrInstant(constant.type().id())) return CompareTimes(field, op, constant);
  return {};
}

}  // namespace lakebed::sql
