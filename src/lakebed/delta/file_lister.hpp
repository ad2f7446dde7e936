#pragma once

#include <optional>
#include <string>

#include "lakebed/delta/definition.hpp"
#include "lakebed/delta/stats_reader.hpp"
#include "lakebed/model/file_filter.hpp"

namespace lakebed::delta {

// Turns file actions into `DataFile`s, decoding no more than the filter needs of those that it rejects. One thread at
// a time.
class FileLister {
 public:
  // All three must outlive it.
  FileLister(const std::string& root, const Definition& definition, const FileFilter& filter);

  // Appends the file if it passes.
  void List(const FileAction& action, FileSet& files);

 private:
  void ReadPartition(const FileAction& action);

  const std::string& root_;
  const Definition& definition_;
  const FileFilter& filter_;
  StatsReader stats_;
  // Reused from one action to the next.
  DataFile candidate_;
  std::optional<std::string> candidate_partition_;
};

}  // namespace lakebed::delta
