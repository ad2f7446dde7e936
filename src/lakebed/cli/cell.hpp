#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lakebed::cli {

// Without the spaces and tabs around it.
std::string_view Trimmed(std::string_view text);

struct NumberShape {
  size_t whole_digits = 0;
  // After the decimal mark.
  size_t scale = 0;
  // It has an exponent, or is NaN or infinite.
  bool is_floating = false;
  // It starts with 0 or +, as postal codes and telephone numbers do, and would lose that as a number.
  bool is_code = false;
  bool fits_bigint = false;
  bool fits_double = true;
};

// Nothing unless the text is a number written with these marks. `thousands` may be empty.
std::optional<NumberShape> ShapeOfNumber(std::string_view text, char decimal, std::string_view thousands);
// For a number that is written in some other way, what to do about it.
std::optional<std::string> AdviceOnNumber(std::string_view text);

struct TimeShape {
  bool has_time = false;
  bool has_zone = false;
  bool has_nanoseconds = false;
};

// Nothing unless the text is a date or a time in the form of ISO 8601.
std::optional<TimeShape> ShapeOfTime(std::string_view text);
// For a date that is written in some other way, what to do about it.
std::optional<std::string> AdviceOnDate(std::string_view text);

}  // namespace lakebed::cli
