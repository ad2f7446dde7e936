#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/types/vector.hpp"
#include "duckdb/function/scalar/strftime_format.hpp"
#include "lakebed/cli/cell.hpp"
#include "lakebed/cli/import_options.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::cli {

// Where a value stands, for messages.
struct CellPlace {
  const std::string* file = nullptr;
  int64_t row = 0;
};

// A column of text, which sees all of its values and then says how to type them. It never picks a reading that could
// be wrong: it keeps the text, or throws with the row, the value and the option that settles the matter.
class TextColumn {
 public:
  // `wanted` is the type that the table or the user gives it. Without one and without `finds_numbers`, it looks only
  // for dates and times.
  TextColumn(std::string name, std::optional<LogicalType> wanted, const ReadingOptions& options, bool finds_numbers);

  const std::string& name() const { return name_; }
  // In a file of semicolons, 1.234 may well be a thousand.
  void DistrustPoints() { distrusts_points_ = true; }
  // `first` is the place of the first value.
  void Add(const duckdb::Vector& texts, CellPlace first);
  // The typed value of the SQL expression `text`.
  std::string Sql(const std::string& text) const;

 private:
  enum Kind : uint8_t { kBoolean, kNumber, kOddNumber, kLocalTime, kInstant, kOddDate, kText, kKinds };
  struct Tally {
    int64_t count = 0;
    // The first such value.
    std::string value;
    CellPlace place;
  };

  void AddOne(std::string_view text, CellPlace place);
  Kind Classify(std::string_view text);
  int64_t Count(std::initializer_list<Kind> kinds) const;
  void RequireOnly(std::initializer_list<Kind> kinds, const char* what) const;
  [[noreturn]] void Refuse(const Tally& found, const std::string& problem, const std::string& advice) const;
  std::string NumberSql(const std::string& text) const;
  std::string TimeSql(const std::string& text) const;

  std::string name_;
  std::optional<LogicalType> wanted_;
  const ReadingOptions& options_;
  bool finds_numbers_;
  bool distrusts_points_ = false;
  std::vector<duckdb::StrpTimeFormat> date_formats_;

  std::array<Tally, kKinds> tallies_;
  // The widest of all numbers, and of all times.
  NumberShape numbers_{.fits_bigint = true};
  TimeShape times_;
  bool has_formatted_times_ = false;
  // Trimming costs more than the cast that follows it.
  bool needs_trimming_ = false;
  // The first number that would also read with points between thousands, and whether one would not.
  Tally doubtful_point_;
  bool has_plain_point_ = false;
};

// `value`, cast to the type if that leaves it as it is.
std::string ExactCastSql(const std::string& value, const LogicalType& type, const std::string& column,
                         const ReadingOptions& options);

}  // namespace lakebed::cli
