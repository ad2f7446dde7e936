#include "lakebed/sql/scan/join_keys.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "duckdb/planner/expression/bound_comparison_expression.hpp"
#include "duckdb/planner/expression/bound_conjunction_expression.hpp"
#include "duckdb/planner/expression/bound_constant_expression.hpp"
#include "duckdb/planner/filter/expression_filter.hpp"
#include "duckdb/planner/filter/table_filter_functions.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ExpressionType;
using duckdb::PhysicalType;

// Inclusive. A string counts as the big-endian number in its first four bytes, which is all that the bitmap knows.
struct KeyRange {
  int64_t first;
  int64_t last;
};

std::string PrefixBytes(int64_t key) {
  return {static_cast<char>(key >> 24), static_cast<char>(key >> 16), static_cast<char>(key >> 8),
          static_cast<char>(key)};
}

class KeyBitmap {
 public:
  KeyBitmap(const duckdb::PrefixRangeFilter& filter, PhysicalType type) : filter_(filter), type_(type) {}

  // In order, each from one key to another.
  std::vector<KeyRange> Cover() const {
    constexpr size_t kEnoughRanges = 64;
    std::vector<KeyRange> ranges{Tighten(Everything())};
    for (size_t before = 0; ranges.size() > before && ranges.size() < kEnoughRanges;) {
      before = ranges.size();
      std::vector<KeyRange> halves;
      for (const KeyRange& range : ranges) {
        const int64_t middle = std::midpoint(range.first, range.last);
        halves.push_back(Tighten({range.first, middle}));
        if (middle < range.last) halves.push_back(Tighten({middle + 1, range.last}));
      }
      ranges = std::move(halves);
    }
    std::vector<KeyRange> joined;
    for (const KeyRange& range : ranges) {
      if (joined.empty() || joined.back().last + 1 < range.first) joined.push_back(range);
      joined.back().last = range.last;
    }
    return joined;
  }

  Value ValueOf(int64_t key) const {
    if (type_ == PhysicalType::VARCHAR) return Value::BLOB_RAW(PrefixBytes(key));
    return type_ == PhysicalType::INT32 ? Value::INTEGER(static_cast<int32_t>(key)) : Value::BIGINT(key);
  }

 private:
  template <typename T>
  static KeyRange RangeOf() {
    return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  }

  KeyRange Everything() const {
    if (type_ == PhysicalType::VARCHAR) return RangeOf<uint32_t>();
    return type_ == PhysicalType::INT32 ? RangeOf<int32_t>() : RangeOf<int64_t>();
  }

  bool Holds(int64_t first, int64_t last) const {
    return filter_.LookupRange(ValueOf(first), ValueOf(last)) != duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE;
  }

  // Moves both ends inwards to the nearest key, by bisection.
  KeyRange Tighten(KeyRange range) const {
    for (int64_t limit = Holds(range.first, range.first) ? range.first : range.last; range.first < limit;) {
      const int64_t middle = std::midpoint(range.first, limit);
      if (Holds(range.first, middle)) {
        limit = middle;
      } else {
        range.first = middle + 1;
      }
    }
    for (int64_t limit = Holds(range.last, range.last) ? range.last : range.first; range.last > limit;) {
      const int64_t middle = std::midpoint(range.last, limit);
      if (Holds(middle, range.last)) {
        limit = middle;
      } else {
        range.last = middle - 1;
      }
    }
    return range;
  }

  const duckdb::PrefixRangeFilter& filter_;
  PhysicalType type_;
};

// The bytes before the first that could be padding or part of a longer character.
std::string PlainPrefix(int64_t key) {
  std::string bytes = PrefixBytes(key);
  bytes.erase(std::ranges::find_if(bytes, [](unsigned char byte) { return byte == 0 || byte >= 0x7f; }), bytes.end());
  return bytes;
}

duckdb::unique_ptr<duckdb::Expression> TestRange(const duckdb::Expression& key, const KeyBitmap& bitmap,
                                                 KeyRange range) {
  const auto compare = [&](ExpressionType comparison, const Value& bound) {
    return duckdb::BoundComparisonExpression::Create(
        comparison, key.Copy(),
        duckdb::make_uniq<duckdb::BoundConstantExpression>(bound.WithType(key.GetReturnType())));
  };
  const bool is_text = key.GetReturnType().InternalType() == PhysicalType::VARCHAR;
  auto from = compare(ExpressionType::COMPARE_GREATERTHANOREQUALTO,
                      is_text ? Value(PlainPrefix(range.first)) : bitmap.ValueOf(range.first));
  std::string after = PlainPrefix(range.last);
  if (is_text && after.empty()) return from;
  if (is_text) ++after.back();
  return duckdb::make_uniq<duckdb::BoundConjunctionExpression>(
      ExpressionType::CONJUNCTION_AND, std::move(from),
      is_text ? compare(ExpressionType::COMPARE_LESSTHAN, Value(after))
              : compare(ExpressionType::COMPARE_LESSTHANOREQUALTO, bitmap.ValueOf(range.last)));
}

}  // namespace

duckdb::unique_ptr<duckdb::Expression> CoverJoinKeys(const duckdb::BoundFunctionExpression& call) {
  const auto& join = call.BindInfo()->Cast<duckdb::PrefixRangeFunctionData>();
  const duckdb::Expression& key = *call.GetChildren()[0];
  const PhysicalType type = key.GetReturnType().InternalType();
  const bool ordered = type == PhysicalType::INT32 || type == PhysicalType::INT64 || type == PhysicalType::VARCHAR;
  if (!ordered || !join.filter || !join.filter->IsInitialized() || key.GetReturnType() != join.key_type) return nullptr;

  const KeyBitmap bitmap(*join.filter, type);
  auto any = duckdb::make_uniq<duckdb::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_OR);
  auto& tests = any->GetChildrenMutable();
  for (const KeyRange& range : bitmap.Cover()) tests.push_back(TestRange(key, bitmap, range));
  if (!join.filters_null_values) {
    tests.push_back(duckdb::ExpressionFilter::CreateNullCheckExpression(key.Copy(), ExpressionType::OPERATOR_IS_NULL));
  }
  return tests.size() == 1 ? std::move(tests[0]) : std::move(any);
}

}  // namespace lakebed::sql
