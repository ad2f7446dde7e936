#include "lakebed/delta/stats_reader.hpp"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "duckdb/common/types/hugeint.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/schema_json.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/bounds.hpp"

namespace lakebed::delta {
namespace {

// A wanted field, or a struct on the way to one.
struct StatsNode {
  const Field* field = nullptr;
  bool was_float = false;
  std::vector<StatsNode> children;
};

// Writers cut timestamps to milliseconds, and some dropped the seconds of the zone offsets in use before 1972.
Value WidenTimestamp(const Value& bound, std::string_view text, bool upper) {
  constexpr int64_t kMinute = int64_t{60} * 1000 * 1000;
  constexpr int64_t kYear = kMinute * 60 * 24 * 365;
  if (!IsInCommonEra(bound)) return Value(bound.type());
  const auto micros = bound.GetValueUnsafe<int64_t>();
  const bool zoned = bound.type().id() == LogicalTypeId::TIMESTAMP_TZ;
  const int64_t slack = zoned && micros < (text.ends_with('Z') ? -50 : 3) * kYear ? kMinute : 0;
  const int64_t widened = upper ? micros + 999 + slack : micros - slack;
  return zoned ? Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(widened)) : Value::TIMESTAMP(duckdb::timestamp_t(widened));
}

// delta-rs passes decimals through a double.
Value WidenDecimal(const Value& bound, bool upper) {
  const uint8_t width = duckdb::DecimalType::GetWidth(bound.type());
  if (width <= 15) return bound;
  const duckdb::hugeint_t digits = duckdb::IntegralValue::Get(bound);
  const duckdb::hugeint_t slack = duckdb::Hugeint::Abs(digits) >> 49;
  const duckdb::hugeint_t widened = upper ? digits + slack : digits - slack;
  if (duckdb::Hugeint::Abs(widened) >= duckdb::Hugeint::POWERS_OF_TEN[width]) return Value(bound.type());
  const uint8_t scale = duckdb::DecimalType::GetScale(bound.type());
  return bound.type().InternalType() == duckdb::PhysicalType::INT128
             ? Value::DECIMAL(widened, width, scale)
             : Value::DECIMAL(static_cast<int64_t>(widened.lower), width, scale);
}

// The shortest digits of a float, read as a double, are not that float.
Value WidenFormerFloat(double bound, bool upper) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (std::abs(bound) > std::numeric_limits<float>::max()) return Value(LogicalType::DOUBLE);
  return Value::DOUBLE(std::nextafter(static_cast<float>(bound), upper ? kInfinity : -kInfinity));
}

// The text may be only the start of the largest value.
Value AbovePrefix(std::string_view text) {
  const size_t characters = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  return TruncateUpperBound(Value(std::string(text) + "."), characters);
}

std::optional<int64_t> LeadingRowCount(std::string_view json) {
  constexpr std::string_view kStart = R"({"numRecords":)";
  if (!json.starts_with(kStart)) return std::nullopt;
  int64_t count = 0;
  const char* const last = json.data() + json.size();
  const auto [end, error] = std::from_chars(json.data() + kStart.size(), last, count);
  return error == std::errc() && end != last && (*end == ',' || *end == '}') && count >= 0 ? std::optional(count)
                                                                                           : std::nullopt;
}

}  // namespace

class StatsReader::Parser {
 public:
  Parser(const TableMetadata& metadata, const std::vector<FieldId>& fields)
      : cut_length_(
            std::min(kDefaultStringPrefixLength,
                     NumberProperty(metadata.properties, kStringPrefixLength).value_or(kDefaultStringPrefixLength))) {
    for (const FieldId id : fields) {
      const bool partitions = std::ranges::count(metadata.spec.fields, id, &PartitionField::source_id) > 0;
      const std::vector<const Field*> path = metadata.schema.PathTo(id);
      if (!partitions && !path.empty()) Want(path);
    }
  }

  void Read(std::string_view json, DataFile& file) {
    file.row_count = wanted_.empty() ? LeadingRowCount(json) : std::nullopt;
    if (file.row_count) return;
    Forget(file);
    if (json.empty()) return;
    tight_ = true;
    nan_free_ = false;
    padded_.assign(json).append(simdjson::SIMDJSON_PADDING, ' ');
    if (!ReadDocument(json.size(), file)) return Forget(file);
    for (const Field* field : wanted_) {
      ColumnStats& stats = file.stats[field->id];
      stats.value_count = file.row_count;
      if (nan_free_ && !stats.upper.IsNull()) stats.nan_count = 0;
      // Once rows were deleted, only "none" and "all" still hold.
      if (!tight_ && stats.null_count != 0 && stats.null_count != file.row_count) stats.null_count.reset();
    }
  }

 private:
  enum class Section : uint8_t { kLower, kUpper, kNulls };

  void Want(const std::vector<const Field*>& path) {
    const auto is_struct = [](const Field* field) { return field->type.id() == LogicalTypeId::STRUCT; };
    if (path.back()->type.IsNested() || !std::all_of(path.begin(), path.end() - 1, is_struct)) return;
    StatsNode* node = &root_;
    for (const Field* field : path) {
      const auto found = std::ranges::find(node->children, field, &StatsNode::field);
      node = found != node->children.end() ? &*found : &node->children.emplace_back(StatsNode{field, WasFloat(*field)});
    }
    wanted_.push_back(path.back());
  }

  // Keeps the map's nodes for the next file.
  void Forget(DataFile& file) const {
    file.row_count.reset();
    for (const Field* field : wanted_) {
      ColumnStats& stats = file.stats[field->id];
      if (!stats.lower.IsNull()) stats.lower = Value();
      if (!stats.upper.IsNull()) stats.upper = Value();
      stats.null_count = stats.nan_count = stats.value_count = std::nullopt;
    }
  }

  static std::optional<int64_t> CountIn(simdjson::ondemand::value value) {
    int64_t count = 0;
    return value.get(count) == simdjson::SUCCESS && count >= 0 ? std::optional(count) : std::nullopt;
  }

  bool ReadDocument(size_t size, DataFile& file) {
    simdjson::ondemand::document document;
    simdjson::ondemand::object object;
    if (json_.iterate(padded_.data(), size, padded_.size()).get(document) || document.get(object)) return false;
    for (auto entry : object) {
      simdjson::ondemand::field member;
      if (std::move(entry).get(member)) return false;
      const std::string_view key = member.escaped_key();
      bool whole = true;
      if (key == "numRecords") {
        file.row_count = CountIn(member.value());
      } else if (key == "minValues") {
        whole = ReadSection(member.value(), root_, Section::kLower, file);
      } else if (key == "maxValues") {
        whole = ReadSection(member.value(), root_, Section::kUpper, file);
      } else if (key == "nullCount") {
        whole = ReadSection(member.value(), root_, Section::kNulls, file);
      } else if (key == "tightBounds") {
        tight_ = !member.value().raw_json_token().starts_with("false");
      } else if (key == kNanFreeKey) {
        nan_free_ = member.value().raw_json_token().starts_with("true");
      }
      if (!whole) return false;
    }
    return true;
  }

  bool ReadSection(simdjson::ondemand::value value, const StatsNode& parent, Section section, DataFile& file) const {
    simdjson::ondemand::object object;
    size_t missing = parent.children.size();
    if (missing == 0 || value.get(object)) return true;
    for (auto entry : object) {
      simdjson::ondemand::field member;
      if (std::move(entry).get(member)) return false;
      std::string_view key = member.escaped_key();
      if (key.find('\\') != std::string_view::npos && member.unescaped_key().get(key)) return false;
      const auto node =
          std::ranges::find_if(parent.children, [&](const StatsNode& child) { return child.field->FileName() == key; });
      if (node == parent.children.end()) continue;
      if (!node->children.empty()) {
        if (!ReadSection(member.value(), *node, section, file)) return false;
      } else if (ColumnStats& stats = file.stats[node->field->id]; section == Section::kNulls) {
        stats.null_count = CountIn(member.value());
      } else {
        (section == Section::kUpper ? stats.upper : stats.lower) =
            Bound(member.value(), *node, section == Section::kUpper);
      }
      if (--missing == 0) break;
    }
    return true;
  }

  Value Bound(simdjson::ondemand::value value, const StatsNode& node, bool upper) const {
    const LogicalType& type = node.field->type;
    std::string_view text = value.raw_json_token();
    if (text.starts_with('"')) {
      if (value.get(text)) return Value(type);
    } else if (type.IsNumeric() || type.id() == LogicalTypeId::BOOLEAN) {
      while (!text.empty() && text.back() <= ' ') text.remove_suffix(1);
    } else {
      return Value(type);
    }
    Value bound = ParseValue(text, type);
    if (bound.IsNull()) return bound;
    switch (type.id()) {
      case LogicalTypeId::BLOB:
        return Value(type);
      case LogicalTypeId::VARCHAR:
        return upper && static_cast<int64_t>(text.size()) >= cut_length_ ? AbovePrefix(text) : bound;
      case LogicalTypeId::FLOAT:
      case LogicalTypeId::DOUBLE: {
        const auto number = bound.GetValue<double>();
        return std::isnan(number) ? Value(type) : node.was_float ? WidenFormerFloat(number, upper) : bound;
      }
      case LogicalTypeId::DECIMAL:
        return WidenDecimal(bound, upper);
      case LogicalTypeId::TIMESTAMP:
      case LogicalTypeId::TIMESTAMP_TZ:
        return WidenTimestamp(bound, text, upper);
      default:
        return bound;
    }
  }

  // A shorter text was not cut.
  int64_t cut_length_;
  StatsNode root_;
  std::vector<const Field*> wanted_;
  simdjson::ondemand::parser json_;
  std::string padded_;
  bool tight_ = true;
  bool nan_free_ = false;
};

StatsReader::StatsReader(const TableMetadata& metadata, const std::vector<FieldId>& fields)
    : parser_(std::make_unique<Parser>(metadata, fields)) {}
StatsReader::~StatsReader() = default;

void StatsReader::Read(std::string_view json, DataFile& file) { parser_->Read(json, file); }

}  // namespace lakebed::delta
