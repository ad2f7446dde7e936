#pragma once

#include <map>
#include <span>
#include <vector>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"
#include "lakebed/model/predicate.hpp"

namespace lakebed {

// Decides from metadata which files may hold rows that match a predicate. Safe to share between threads.
class FileFilter {
 public:
  // Keeps every file.
  FileFilter() = default;
  // `wanted` names further fields whose statistics the caller needs in the listed files.
  FileFilter(const TableMetadata& metadata, Predicate predicate, const std::vector<FieldId>& wanted = {});

  bool KeepsAll() const { return predicate_.op == Predicate::Op::kTrue; }
  // The fields whose statistics a format must decode before it calls `MayMatch`.
  const std::vector<FieldId>& fields() const { return fields_; }

  // Looks only at `spec_id`, `partition`, `row_count` and `stats`, so a format can fill in the rest afterwards.
  bool MayMatch(const DataFile& file) const;
  // For a group of files, given a summary of their values for each field of the spec. A summary that is known to
  // hold only NULLs has `null_count` equal to `value_count`.
  bool MayMatchPartitions(int32_t spec_id, std::span<const ColumnStats> summaries) const;

 private:
  Predicate predicate_;
  std::vector<FieldId> fields_;
  // By spec id: the predicate on partition values, whose fields are positions in the spec.
  std::map<int32_t, Predicate> projections_;
};

}  // namespace lakebed
