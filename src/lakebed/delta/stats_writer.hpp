#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "lakebed/delta/definition.hpp"
#include "lakebed/model/data_file.hpp"

namespace lakebed::delta {

// Words new files' statistics, for the columns that the table's properties choose and those that it clusters by.
class StatsWriter {
 public:
  StatsWriter(const Definition& definition, const std::vector<const Field*>& clustering);

  std::string Write(const DataFile& file) const;

 private:
  void Choose(const Field& field, int64_t& budget);
  Value Bound(const Field& field, const ColumnStats& stats, bool upper) const;

  const Definition& definition_;
  size_t prefix_length_;
  std::unordered_set<FieldId> chosen_;
};

// The statistics of a file once it has a deletion vector: they must count its rows, and its bounds may be loose.
std::string LooseStats(std::string_view stats, int64_t row_count);

}  // namespace lakebed::delta
