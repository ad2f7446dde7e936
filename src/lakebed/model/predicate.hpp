#pragma once

#include <cstdint>
#include <vector>

#include "lakebed/model/schema.hpp"

namespace lakebed {

// The part of a condition that metadata can test. It holds for every row that the condition holds for, and maybe more.
// Values have the field's type, are never NULL, and compare as in DuckDB: NaN is highest, and -0.0 equals 0.0.
struct Predicate {
  enum class Op : uint8_t {
    kTrue,
    kFalse,
    kAnd,
    kOr,
    kIsNull,
    kIsNotNull,
    kIn,  // With one value, equality.
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kStartsWith,
  };

  Op op = Op::kTrue;
  FieldId field = kNewField;
  // Sorted for `kIn`.
  std::vector<Value> values;
  std::vector<Predicate> children;

  static Predicate On(FieldId field, Op op, std::vector<Value> values = {});
  // Both fold away `kTrue` and `kFalse`.
  static Predicate And(std::vector<Predicate> children);
  static Predicate Or(std::vector<Predicate> children);
};

}  // namespace lakebed
