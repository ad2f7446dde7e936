#pragma once

#include <functional>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lakebed/cli/import_options.hpp"
#include "lakebed/cli/scratch_file.hpp"
#include "lakebed/cli/session.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::cli {

struct ImportFile {
  // As the user knows it.
  std::string name;
  std::string path;

  // A literal for DuckDB's readers, which take patterns.
  std::string Sql() const;
};

struct ImportJob {
  Session& session;
  const std::vector<ImportFile>& files;
  const ReadingOptions& options;
  // The type that the user or the table gives a column, if any.
  std::function<std::optional<LogicalType>(const std::string& column)> wanted;
  // Kept until the rows are written.
  std::list<ScratchFile>& copies;
};

// Each looks at all of the files, and returns a query for their rows, with columns matched by name.
std::string CsvQuery(const ImportJob& job);
std::string JsonQuery(const ImportJob& job);
std::string ParquetQuery(const ImportJob& job);

// Runs a query, and gives its columns. `visit` may be empty.
std::vector<Field> VisitQuery(Session& session, const std::string& query,
                              const std::function<void(duckdb::DataChunk&)>& visit = nullptr);

// What a reader of DuckDB's says is wrong, without its advice on options that `lakebed import` does not have.
std::string ReaderComplaint(const std::exception& exception);

}  // namespace lakebed::cli
