#pragma once

#include <string>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"
#include "lakebed/model/row_set.hpp"

// What one process tells another about a table's files. The bytes are never stored, and only the same release reads
// them.
namespace lakebed::sql {

// All that reading a file takes: the columns, how files name them, and the partitionings.
std::string DescribeLayout(const TableMetadata& metadata);
TableMetadata ReadLayout(const std::string& description);

struct FileToScan {
  DataFile file;
  RowSet deleted;
};

std::string DescribeFileToScan(FileToScan file);
FileToScan ReadFileToScan(const std::string& description);

struct WrittenFiles {
  // As `DescribeLayout` gave it when they were written.
  std::string layout;
  FileSet data_files;
  FileSet change_files;
};

std::string DescribeWrittenFiles(WrittenFiles files);
WrittenFiles ReadWrittenFiles(const std::string& description);

}  // namespace lakebed::sql
