#include "lakebed/cli/text_column.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sql_values.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::cli {
namespace {

using duckdb::SQLString;
using duckdb::StrTimeSpecifier;

constexpr size_t kDecimalDigits = 38;

bool IsDateOrTimestamp(const LogicalType& type) {
  return type.IsTemporal() && type.id() != LogicalTypeId::TIME && type.id() != LogicalTypeId::TIME_TZ &&
         type.id() != LogicalTypeId::TIME_NS;
}

}  // namespace

std::string ExactCastSql(const std::string& value, const LogicalType& type, const std::string& column,
                         const ReadingOptions& options) {
  return Concat("lakebed_exact(", value, ", NULL::", type.ToString(), ", ", SQLString::ToString(column), ", ",
                options.time_zone.empty() ? "false" : "true", ")::", type.ToString());
}

TextColumn::TextColumn(std::string name, std::optional<LogicalType> wanted, const ReadingOptions& options,
                       bool finds_numbers)
    : name_(std::move(name)), wanted_(std::move(wanted)), options_(options), finds_numbers_(finds_numbers || wanted_) {
  for (const std::string& format : options.date_formats) {
    const std::string fault = duckdb::StrTimeFormat::ParseFormatSpecifier(format, date_formats_.emplace_back());
    if (!fault.empty()) throw Error(ErrorKind::kInvalidInput, "--date-format '", format, "' is not valid: ", fault);
  }
}

TextColumn::Kind TextColumn::Classify(std::string_view text) {
  for (const duckdb::StrpTimeFormat& format : date_formats_) {
    duckdb::StrpTimeFormat::ParseResult parsed;
    duckdb::timestamp_t time;
    if (!format.Parse(text.data(), text.size(), parsed) || !parsed.TryToTimestamp(time)) continue;
    has_formatted_times_ = true;
    times_.has_time |= format.format_specifier.find_first_of("HI") != std::string::npos;
    return format.HasFormatSpecifier(StrTimeSpecifier::UTC_OFFSET) ? kInstant : kLocalTime;
  }
  if (const auto time = ShapeOfTime(text)) {
    times_.has_time |= time->has_time;
    times_.has_nanoseconds |= time->has_nanoseconds;
    return time->has_zone ? kInstant : kLocalTime;
  }
  if (finds_numbers_) {
    if (const auto number = ShapeOfNumber(text, options_.decimal == "," ? ',' : '.', options_.thousands)) {
      numbers_.whole_digits = std::max(numbers_.whole_digits, number->whole_digits);
      numbers_.scale = std::max(numbers_.scale, number->scale);
      numbers_.is_floating |= number->is_floating;
      numbers_.is_code |= number->is_code;
      numbers_.fits_bigint &= number->fits_bigint;
      numbers_.fits_double &= number->fits_double;
      return kNumber;
    }
    if (text.size() <= 5) {
      const std::string word = duckdb::StringUtil::Lower(std::string(text));
      if (word == "true" || word == "false") return kBoolean;
    }
    if (AdviceOnNumber(text)) return kOddNumber;
  }
  return AdviceOnDate(text) ? kOddDate : kText;
}

void TextColumn::Add(const duckdb::Vector& texts, CellPlace first) {
  if (wanted_ == LogicalType::VARCHAR) return;
  const auto values = texts.Values<duckdb::string_t>();
  for (duckdb::idx_t row = 0; row < texts.size(); ++row, ++first.row) {
    if (const auto cell = values[row]; cell.IsValid()) AddOne(ViewOf(cell.GetValue()), first);
  }
}

void TextColumn::AddOne(std::string_view text, CellPlace place) {
  const size_t length = text.size();
  text = Trimmed(text);
  needs_trimming_ |= text.empty() || text.size() < length;
  if (text.empty() || std::ranges::find(options_.nulls, text) != options_.nulls.end()) return;
  const auto note = [&](Tally& tally) {
    if (tally.count++ == 0) tally = {1, std::string(text), place};
  };
  const Kind kind = Classify(text);
  note(tallies_[kind]);
  if (kind == kNumber && distrusts_points_ && options_.decimal.empty() && text.find('.') != std::string_view::npos) {
    if (ShapeOfNumber(text, ',', ".")) return note(doubtful_point_);
    has_plain_point_ = true;
  }
}

int64_t TextColumn::Count(std::initializer_list<Kind> kinds) const {
  int64_t count = 0;
  for (const Kind kind : kinds) count += tallies_[kind].count;
  return count;
}

void TextColumn::Refuse(const Tally& found, const std::string& problem, const std::string& advice) const {
  throw Error(ErrorKind::kInvalidInput, "Column ", name_, " has '", found.value, "' in data row ", found.place.row,
              " of ", *found.place.file, ", which ", problem, ". ", advice,
              wanted_ ? "." : ", or keep the column as text with --type " + SQLString(name_ + "=VARCHAR") + ".");
}

void TextColumn::RequireOnly(std::initializer_list<Kind> kinds, const char* what) const {
  for (const Kind kind : {kOddNumber, kOddDate, kText, kBoolean, kNumber, kLocalTime, kInstant}) {
    const Tally& found = tallies_[kind];
    if (found.count == 0 || std::ranges::find(kinds, kind) != kinds.end()) continue;
    const auto advice = *kinds.begin() == kNumber ? AdviceOnNumber(found.value) : AdviceOnDate(found.value);
    Refuse(found, Concat("is not a plain ", what),
           advice.value_or("Correct it, remove the row if it holds no data, or read it as NULL with --null " +
                           SQLString(found.value)));
  }
}

std::string TextColumn::NumberSql(const std::string& text) const {
  RequireOnly({kNumber}, "number");
  if (doubtful_point_.count > 0 && !has_plain_point_) {
    Refuse(doubtful_point_, "may have a decimal point or a point between thousands",
           "Say which, with --decimal . or with --decimal , --thousands .");
  }
  std::string plain = text;
  if (!options_.thousands.empty()) plain = "replace(" + plain + ", " + SQLString(options_.thousands) + ", '')";
  if (options_.decimal == ",") plain = "replace(" + plain + ", ',', '.')";
  if (wanted_ && wanted_->IsFloating()) return Concat(plain, "::", wanted_->ToString());

  const bool fits_decimal = !numbers_.is_floating && numbers_.whole_digits + numbers_.scale <= kDecimalDigits;
  const bool prefers_double = !wanted_ && numbers_.scale > 0 && numbers_.fits_double;
  if (!fits_decimal || prefers_double) return plain + "::DOUBLE";
  if (numbers_.scale == 0 && numbers_.fits_bigint) return plain + "::BIGINT";
  return Concat(plain, "::DECIMAL(", kDecimalDigits, ", ", numbers_.scale, ")");
}

std::string TextColumn::TimeSql(const std::string& text) const {
  RequireOnly({kLocalTime, kInstant}, "date or time like 2026-06-01 12:00:00");
  const bool wants_zone =
      wanted_ && (wanted_->id() == LogicalTypeId::TIMESTAMP_TZ || wanted_->id() == LogicalTypeId::TIMESTAMP_TZ_NS);
  const bool has_zone = Count({kInstant}) > 0;
  if (options_.time_zone.empty() && (has_zone || wants_zone) && Count({kLocalTime}) > 0) {
    Refuse(tallies_[kLocalTime], "has no time zone, though the column does", "Name one, as in --time-zone UTC");
  }
  const std::string type = has_zone          ? (times_.has_nanoseconds ? "TIMESTAMPTZ_NS" : "TIMESTAMPTZ")
                           : times_.has_time ? (times_.has_nanoseconds ? "TIMESTAMP_NS" : "TIMESTAMP")
                                             : "DATE";
  if (!has_formatted_times_) return Concat(text, "::", type);
  std::string readings;
  for (const std::string& format : options_.date_formats) {
    readings += Concat("try_strptime(", text, ", ", SQLString::ToString(format), ")::", type, ", ");
  }
  return Concat("coalesce(", readings, text, "::", type, ")");
}

std::string TextColumn::Sql(const std::string& text) const {
  const bool trims = needs_trimming_ || wanted_ == LogicalType::VARCHAR;
  const std::string trimmed = trims ? "trim(" + text + ", ' \t')" : text;
  const auto unless_null = [&](const std::string& value) {
    return options_.nulls.empty() ? value
                                  : Concat("if(", trimmed, " IN ", "(", Join(options_.nulls, ", ", SQLString::ToString),
                                           ")", ", NULL, ", value, ")");
  };
  const std::string cell = unless_null(trims ? "nullif(" + trimmed + ", '')" : text);
  if (wanted_ == LogicalType::VARCHAR) return unless_null(text);
  const int64_t values = Count({kBoolean, kNumber, kOddNumber, kLocalTime, kInstant, kOddDate, kText});
  if (wanted_) {
    if (values == 0) return "NULL::" + wanted_->ToString();
    if (wanted_->IsNumeric()) return ExactCastSql(NumberSql(cell), *wanted_, name_, options_);
    if (IsDateOrTimestamp(*wanted_)) return ExactCastSql(TimeSql(cell), *wanted_, name_, options_);
    return Concat(cell, "::", wanted_->ToString());
  }
  // A column that is mostly of one kind is meant to be, so the other values are a fault.
  const bool are_codes = numbers_.is_code || (numbers_.scale == 0 && numbers_.whole_digits > kDecimalDigits);
  if (Count({kNumber, kOddNumber}) * 2 > values && !are_codes) return NumberSql(cell);
  if (Count({kLocalTime, kInstant, kOddDate}) * 2 > values) return TimeSql(cell);
  return values > 0 && Count({kBoolean}) == values ? cell + "::BOOLEAN" : unless_null(text);
}

}  // namespace lakebed::cli
