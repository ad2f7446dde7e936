#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "duckdb/common/open_file_info.hpp"
#include "lakebed/parquet/conversion.hpp"

namespace lakebed::parquet {

// Spark 2, and later ones in LEGACY mode, count the days before 15 October 1582 by the Julian calendar, and say so in
// the footer. Unconverted, 0001-01-01 would read as two days earlier. The footer is read again only once such a day
// turns up. Threads may share it.
class LegacyCalendar {
 public:
  // Whether Spark's own Parquet writer named the file. No other leaves the marks.
  static bool MayApply(const std::string& path);
  // Whether the bound shows that there is no such day.
  static bool RulesOut(const Value& lower_bound);
  static bool HoldsDays(const LogicalType& type);

  LegacyCalendar(duckdb::ClientContext& context, duckdb::OpenFileInfo file)
      : context_(context), file_(std::move(file)) {}

  bool IsUsed() { return marks().dates || marks().int96; }
  // Restates the stored values, in place, that the conversion makes into `type`.
  void Rebase(const Conversion& conversion, const LogicalType& type, duckdb::Vector& stored);

 private:
  struct Marks {
    // Also timestamps that are stored as integers.
    bool dates = false;
    bool int96 = false;
  };

  const Marks& marks();
  template <typename Count>
  void RebaseLeaf(duckdb::Vector& stored, int64_t per_day, bool Marks::* mark);

  duckdb::ClientContext& context_;
  duckdb::OpenFileInfo file_;
  std::once_flag read_;
  Marks marks_;
};

}  // namespace lakebed::parquet
