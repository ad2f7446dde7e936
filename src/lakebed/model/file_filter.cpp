#include "lakebed/model/file_filter.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>
#include <utility>

#include "lakebed/model/projection.hpp"

namespace lakebed {
namespace {

// What one field's values may be. It points into a file's metadata.
struct Extent {
  const Value* lower = nullptr;
  const Value* upper = nullptr;
  bool nulls = true;
  // Counts only for floating-point fields.
  bool nans = true;
  // Values that are neither NULL nor NaN.
  bool ordinary = true;
};

// In a projection, partition values stand beside the columns under ids that no column has.
FieldId IdOfPosition(size_t position) { return kNewField - 1 - static_cast<FieldId>(position); }
size_t PositionOfId(FieldId id) { return kNewField - 1 - id; }

bool IsNan(const Value& value) {
  if (value.type().id() == LogicalTypeId::FLOAT) return std::isnan(duckdb::FloatValue::Get(value));
  return value.type().id() == LogicalTypeId::DOUBLE && std::isnan(duckdb::DoubleValue::Get(value));
}

Extent ExtentOf(const Value& value) {
  if (value.IsNull()) return {.nans = false, .ordinary = false};
  if (IsNan(value)) return {.nulls = false, .ordinary = false};
  return {.lower = &value, .upper = &value, .nulls = false, .nans = false};
}

Extent ExtentOf(const ColumnStats& stats, std::optional<int64_t> row_count) {
  const auto known = [](const Value& bound) { return bound.IsNull() || IsNan(bound) ? nullptr : &bound; };
  const std::optional<int64_t> count = stats.value_count ? stats.value_count : row_count;
  Extent extent{.lower = known(stats.lower), .upper = known(stats.upper)};
  extent.nulls = stats.null_count != 0;
  extent.nans = stats.nan_count != 0 && !(count && stats.null_count == count);
  // A count of zero is the sign of a writer that did not count, and a bound is the proof of a value.
  const bool counted = count > 0 && stats.null_count && !extent.lower && !extent.upper;
  extent.ordinary = !counted || *stats.null_count + stats.nan_count.value_or(0) != *count;
  return extent;
}

bool NanPasses(const Predicate& test) {
  using enum Predicate::Op;
  const bool against_nan = IsNan(test.values.back());
  if (test.op == kIn || test.op == kLessOrEqual) return against_nan;
  if (test.op == kNotEqual || test.op == kGreater) return !against_nan;
  return test.op == kGreaterOrEqual;
}

bool MayStartWith(const Extent& extent, const std::string& prefix) {
  const auto head = [&](const Value& bound) {
    return std::string_view(duckdb::StringValue::Get(bound)).substr(0, prefix.size());
  };
  return (!extent.lower || head(*extent.lower) <= prefix) && (!extent.upper || head(*extent.upper) >= prefix);
}

bool OrdinaryMayPass(const Predicate& test, const Extent& extent) {
  using enum Predicate::Op;
  const Value* lower = extent.lower;
  const Value* upper = extent.upper;
  const Value& value = test.values[0];
  switch (test.op) {
    case kIn: {
      const auto first = lower ? std::lower_bound(test.values.begin(), test.values.end(), *lower) : test.values.begin();
      return first != test.values.end() && (!upper || *first <= *upper);
    }
    case kNotEqual:
      return !lower || !upper || *lower != value || *upper != value;
    case kLess:
      return !lower || *lower < value;
    case kLessOrEqual:
      return !lower || *lower <= value;
    case kGreater:
      return !upper || *upper > value;
    case kGreaterOrEqual:
      return !upper || *upper >= value;
    default:
      return MayStartWith(extent, duckdb::StringValue::Get(value));
  }
}

template <typename ExtentOfField>
bool MayHold(const Predicate& predicate, const ExtentOfField& extent_of) {
  using enum Predicate::Op;
  const auto may_hold = [&](const Predicate& child) { return MayHold(child, extent_of); };
  if (predicate.op == kTrue || predicate.op == kFalse) return predicate.op == kTrue;
  if (predicate.op == kAnd) return std::ranges::all_of(predicate.children, may_hold);
  if (predicate.op == kOr) return std::ranges::any_of(predicate.children, may_hold);

  const Extent extent = extent_of(predicate.field);
  if (predicate.op == kIsNull) return extent.nulls;
  if (predicate.op == kIsNotNull) return extent.ordinary || extent.nans;
  if (extent.nans && predicate.values[0].type().IsFloating() && NanPasses(predicate)) return true;
  return extent.ordinary && OrdinaryMayPass(predicate, extent);
}

// Joins each test with its projections. `columns` collects the fields whose statistics the result still looks at.
Predicate WithProjections(const Predicate& predicate, const PartitionSpec& spec, std::set<FieldId>& columns) {
  using enum Predicate::Op;
  if (predicate.op == kTrue || predicate.op == kFalse) return predicate;
  std::vector<Predicate> parts;
  if (predicate.op == kAnd || predicate.op == kOr) {
    for (const Predicate& child : predicate.children) parts.push_back(WithProjections(child, spec, columns));
    return predicate.op == kAnd ? Predicate::And(std::move(parts)) : Predicate::Or(std::move(parts));
  }
  bool decided_by_partition = false;
  for (size_t position = 0; position < spec.fields.size(); ++position) {
    const PartitionField& field = spec.fields[position];
    if (field.source_id != predicate.field) continue;
    parts.push_back(Project(predicate, field.transform, IdOfPosition(position)));
    decided_by_partition |= field.transform.kind == Transform::Kind::kIdentity;
  }
  if (!decided_by_partition) {
    columns.insert(predicate.field);
    parts.push_back(predicate);
  }
  return Predicate::And(std::move(parts));
}

}  // namespace

FileFilter::FileFilter(const TableMetadata& metadata, Predicate predicate, const std::vector<FieldId>& wanted)
    : predicate_(std::move(predicate)) {
  std::set<FieldId> columns(wanted.begin(), wanted.end());
  const auto add = [&](const PartitionSpec& spec) {
    if (!projections_.contains(spec.id)) projections_[spec.id] = WithProjections(predicate_, spec, columns);
  };
  std::ranges::for_each(metadata.specs, add);
  add(metadata.spec);
  fields_.assign(columns.begin(), columns.end());
}

bool FileFilter::MayMatch(const DataFile& file) const {
  if (KeepsAll()) return true;
  const auto projection = projections_.find(file.spec_id);
  return MayHold(projection == projections_.end() ? predicate_ : projection->second, [&](FieldId id) {
    if (id < kNewField) {
      return PositionOfId(id) < file.partition.size() ? ExtentOf(file.partition[PositionOfId(id)]) : Extent();
    }
    const auto stats = file.stats.find(id);
    return stats == file.stats.end() ? Extent() : ExtentOf(stats->second, file.row_count);
  });
}

bool FileFilter::MayMatchPartitions(int32_t spec_id, std::span<const ColumnStats> summaries) const {
  const auto projection = projections_.find(spec_id);
  return projection == projections_.end() || MayHold(projection->second, [&](FieldId id) {
           const bool summarized = id < kNewField && PositionOfId(id) < summaries.size();
           return summarized ? ExtentOf(summaries[PositionOfId(id)], std::nullopt) : Extent();
         });
}

}  // namespace lakebed
