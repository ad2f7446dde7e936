#include "lakebed/model/projection.hpp"

#include <limits>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"

namespace lakebed {
namespace {

template <typename Stored>
Value StepStored(const Value& value, int step) {
  duckdb::Vector vector(value, duckdb::count_t(1));
  Stored& stored = duckdb::FlatVector::GetDataMutableUnsafe<Stored>(vector)[0];
  if (stored != (step > 0 ? std::numeric_limits<Stored>::max() : std::numeric_limits<Stored>::min())) stored += step;
  return vector.GetValue(0);
}

// The next value up or down, for types that count; otherwise the value itself.
Value Step(const Value& value, int step) {
  if (value.type().id() == LogicalTypeId::DECIMAL) return value;
  switch (value.type().InternalType()) {
    case duckdb::PhysicalType::INT32:
      return StepStored<int32_t>(value, step);
    case duckdb::PhysicalType::INT64:
      return StepStored<int64_t>(value, step);
    default:
      return value;
  }
}

// The highest partition value that a writer may have stored: early ones put times before 1970 one unit too high.
Value HighestStored(const Transform& transform, const Value& partition) {
  const bool is_time = transform.kind != Transform::Kind::kBucket && transform.kind != Transform::Kind::kTruncate;
  return is_time && partition.GetValueUnsafe<int32_t>() < 0 ? Step(partition, 1) : partition;
}

// Truncating the lowest integers wraps around to these partition values, which so break the transform's order.
std::vector<Value> WrappedValues(const Transform& transform, const LogicalType& type) {
  std::vector<Value> wrapped;
  if (transform.kind != Transform::Kind::kTruncate || !type.IsIntegral()) return wrapped;
  // A BIGINT column may have been an INTEGER once.
  for (const LogicalType& written : {type, LogicalType(LogicalType::INTEGER)}) {
    const Value lowest = Value::MinimumValue(written);
    const Value partition = transform.Apply(lowest);
    const auto in_type = partition.DefaultTryCastAs(type);
    if (partition > lowest && in_type) wrapped.push_back(*in_type);
  }
  return wrapped;
}

Predicate ProjectList(const Predicate& test, const Transform& transform, FieldId target) {
  std::vector<Value> partitions = WrappedValues(transform, test.values[0].type());
  for (const Value& value : test.values) {
    partitions.push_back(transform.Apply(value));
    partitions.push_back(HighestStored(transform, partitions.back()));
  }
  return Predicate::On(target, Predicate::Op::kIn, std::move(partitions));
}

Predicate ProjectRange(const Predicate& test, const Transform& transform, FieldId target) {
  using Op = Predicate::Op;
  const int step = test.op == Op::kLess ? -1 : test.op == Op::kGreater ? 1 : 0;
  const Value bound = Step(test.values[0], step);
  const Value partition = transform.Apply(bound);
  if (test.op == Op::kGreater || test.op == Op::kGreaterOrEqual) {
    if (transform.kind == Transform::Kind::kTruncate && partition > bound) return {};
    return Predicate::On(target, Op::kGreaterOrEqual, {partition});
  }
  return Predicate::Or({Predicate::On(target, Op::kLessOrEqual, {HighestStored(transform, partition)}),
                        Predicate::On(target, Op::kIn, WrappedValues(transform, bound.type()))});
}

}  // namespace

Predicate Project(const Predicate& test, const Transform& transform, FieldId target) {
  using Op = Predicate::Op;
  if (transform.kind == Transform::Kind::kVoid || transform.kind == Transform::Kind::kUnknown) return {};
  if (transform.kind == Transform::Kind::kIdentity || test.values.empty()) return {test.op, target, test.values, {}};
  if (test.op == Op::kNotEqual || !transform.Accepts(test.values[0].type())) return {};
  if (test.op == Op::kIn) return ProjectList(test, transform, target);
  if (transform.kind == Transform::Kind::kBucket) return {};
  if (test.op == Op::kStartsWith) return Predicate::On(target, Op::kStartsWith, {transform.Apply(test.values[0])});
  return ProjectRange(test, transform, target);
}

}  // namespace lakebed
