#include "lakebed/cli/cell.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::cli {
namespace {

using duckdb::StringUtil;

// Takes a text apart from its start.
class CellScanner {
 public:
  explicit CellScanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  bool Take(std::string_view word) {
    if (word.empty() || done() || rest_.front() != word.front() || (word.size() > 1 && !rest_.starts_with(word)))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  // Gives the character, or 0.
  char TakeOneOf(std::string_view characters) {
    if (done() || std::ranges::find(characters, rest_.front()) == characters.end()) return 0;
    return std::exchange(rest_, rest_.substr(1)).front();
  }
  std::string_view Digits() {
    return While([](char next) { return StringUtil::CharacterIsDigit(next); });
  }
  std::string_view Letters() {
    return While([](char next) { return StringUtil::CharacterIsAlpha(next); });
  }

 private:
  // Every character of a file passes through here, so the test must be inlined.
  template <typename Test>
  std::string_view While(Test belongs) {
    size_t length = 0;
    while (length < rest_.size() && belongs(rest_[length])) ++length;
    const std::string_view taken(rest_.data(), length);
    rest_.remove_prefix(length);
    return taken;
  }

  std::string_view rest_;
};

bool IsMonthName(std::string_view word) {
  constexpr std::string_view kMonths =
      " january february march april may june july august september october november december";
  return word.size() >= 3 && kMonths.find(" " + StringUtil::Lower(std::string(word))) != std::string_view::npos;
}

// The format of the time of day that ends a date, if that is all that is left.
std::optional<std::string> TimeFormat(CellScanner& scanner) {
  if (scanner.done()) return "";
  const char separator = scanner.TakeOneOf(" T");
  if (separator == 0 || scanner.Digits().empty() || !scanner.Take(":") || scanner.Digits().empty()) return std::nullopt;
  const char* seconds = scanner.Take(":") && !scanner.Digits().empty() ? ":%S" : "";
  const bool has_half = scanner.Take(" ") && scanner.Letters().size() == 2;
  return Concat(separator, has_half ? "%I" : "%H", ":%M", seconds, has_half ? " %p" : "");
}

}  // namespace

std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

std::optional<NumberShape> ShapeOfNumber(std::string_view text, char decimal, std::string_view thousands) {
  CellScanner scanner(text);
  const char sign = scanner.TakeOneOf("+-");
  const std::string_view whole = scanner.Digits();
  NumberShape shape{.whole_digits = whole.size()};
  if (whole.empty()) {
    if (const std::string_view word = scanner.Letters(); !word.empty()) {
      if (word.size() > 8 || !scanner.done()) return std::nullopt;
      const std::string lower = StringUtil::Lower(std::string(word));
      shape.is_floating = true;
      return lower == "nan" || lower == "inf" || lower == "infinity" ? std::optional(shape) : std::nullopt;
    }
  }
  while (scanner.Take(thousands)) {
    if (whole.empty() || whole.size() > 3 || whole.front() == '0' || scanner.Digits().size() != 3) return std::nullopt;
    shape.whole_digits += 3;
  }
  std::string_view fraction;
  const bool has_mark = scanner.Take({&decimal, 1});
  if (has_mark) fraction = scanner.Digits();
  if (has_mark ? fraction.empty() : whole.empty()) return std::nullopt;
  if (scanner.TakeOneOf("eE") != 0) {
    scanner.TakeOneOf("+-");
    // A longer exponent overflows a DOUBLE, and is more likely part of a hash.
    const std::string_view exponent = scanner.Digits();
    if (exponent.empty() || exponent.size() > 3 || (exponent.size() == 3 && exponent > "308")) return std::nullopt;
    shape.is_floating = true;
  }
  if (!scanner.done()) return std::nullopt;

  shape.scale = fraction.size();
  shape.is_code = (whole.size() > 1 && whole.front() == '0') || (sign == '+' && !has_mark);
  int64_t number = 0;
  shape.fits_bigint = shape.whole_digits < 19 || (shape.whole_digits == whole.size() &&
                                                  std::from_chars(text.begin(), text.end(), number).ec == std::errc());
  // A DOUBLE is printed with up to 17 digits, and holds every whole number of 15.
  const size_t leading_zeros = whole == "0" ? 1 + std::min(fraction.find_first_not_of('0'), fraction.size()) : 0;
  const size_t last_digit = fraction.find_last_not_of('0') + 1;
  shape.fits_double = shape.whole_digits <= 15 && shape.whole_digits + last_digit <= 17 + leading_zeros;
  return shape;
}

std::optional<std::string> AdviceOnNumber(std::string_view text) {
  constexpr std::string_view kTypesetMinus = "\u2212";
  static constexpr std::array<std::pair<char, std::string_view>, 10> kMarks = {{{'.', ""},
                                                                                {'.', ","},
                                                                                {',', ""},
                                                                                {',', "."},
                                                                                {',', " "},
                                                                                {',', "\u00a0"},
                                                                                {',', "\u202f"},
                                                                                {'.', " "},
                                                                                {'.', "\u00a0"},
                                                                                {'.', "'"}}};
  std::string_view digits = text;
  if (digits.starts_with('(') && digits.ends_with(')')) digits = digits.substr(1, digits.size() - 2);
  if (digits.starts_with(kTypesetMinus)) digits.remove_prefix(kTypesetMinus.size());
  if (digits.ends_with('-')) digits.remove_suffix(1);
  if (digits.empty() || StringUtil::CharacterIsAlpha(digits.front())) return std::nullopt;
  for (const auto& [decimal, thousands] : kMarks) {
    if (!ShapeOfNumber(digits, decimal, thousands)) continue;
    if (digits != text) return "Write negative numbers with a - before them";
    return Concat("Say how numbers are written, as in --decimal '", decimal, "'",
                  thousands.empty() ? "" : Concat(" --thousands \"", thousands, "\""));
  }
  return std::nullopt;
}

std::optional<TimeShape> ShapeOfTime(std::string_view text) {
  CellScanner scanner(text);
  const auto then_two = [&](std::string_view mark) { return scanner.Take(mark) && scanner.Digits().size() == 2; };
  if (scanner.Digits().size() != 4 || !then_two("-") || !then_two("-")) return std::nullopt;
  TimeShape shape;
  if (scanner.done()) return shape;
  shape.has_time = true;
  if (scanner.TakeOneOf(" T") == 0 || scanner.Digits().size() != 2 || !then_two(":")) return std::nullopt;
  if (then_two(":") && scanner.Take(".")) shape.has_nanoseconds = scanner.Digits().size() > 6;
  shape.has_zone = scanner.Take("Z") || scanner.Take(" UTC");
  if (!shape.has_zone && scanner.TakeOneOf("+-") != 0) {
    shape.has_zone = !scanner.Digits().empty();
    then_two(":");
  }
  return scanner.done() ? std::optional(shape) : std::nullopt;
}

std::optional<std::string> AdviceOnDate(std::string_view text) {
  CellScanner scanner(text);
  const size_t first = scanner.Digits().size();
  const char mark = scanner.TakeOneOf("/.- ");
  if (first == 0 || first == 3 || first > 4 || mark == 0) return std::nullopt;
  const std::string_view month = scanner.Letters();
  const size_t second = month.empty() ? scanner.Digits().size() : 0;
  const bool has_month = month.empty() ? mark != ' ' && second > 0 && second <= 2 : IsMonthName(month);
  const size_t third = has_month && scanner.Take({&mark, 1}) ? scanner.Digits().size() : 0;
  // 1.2.10 is a version.
  const bool has_year = first == 4 ? third == 1 || third == 2 : third == 4 || (third == 2 && mark != '.');
  const std::optional<std::string> time = has_year ? TimeFormat(scanner) : std::nullopt;
  if (!time) return std::nullopt;
  const auto option = [&](const char* a, const char* b, const char* c) {
    return Concat("--date-format '", a, mark, b, mark, c, *time, "'");
  };
  const char* year = third == 4 ? "%Y" : "%y";
  const char* middle = month.empty() ? "%m" : month.size() == 3 ? "%b" : "%B";
  const std::string usual = first == 4 ? option("%Y", middle, "%d") : option("%d", middle, year);
  return "Say how dates are written, as in " + usual +
         (first < 4 && month.empty() ? " or " + option("%m", "%d", year) : "");
}

}  // namespace lakebed::cli
