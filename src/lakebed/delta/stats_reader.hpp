#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed::delta {

// Lakebed sets this key of the statistics when no column with bounds holds a NaN. Other writers' bounds may hide one.
inline constexpr std::string_view kNanFreeKey = "nanFreeBounds";

// Decodes the row count and chosen fields of one file's statistics after another. One thread at a time.
class StatsReader {
 public:
  StatsReader(const TableMetadata& metadata, const std::vector<FieldId>& fields);
  ~StatsReader();

  // Overwrites `row_count` and `stats`. What is missing or cannot be understood is unknown.
  void Read(std::string_view json, DataFile& file);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace lakebed::delta
