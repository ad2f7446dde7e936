#pragma once

#include <string_view>

#include "lakebed/cli/import_sources.hpp"

// Copies of a CSV file, in the only form that DuckDB's strict reader takes. They last as long as the job.
namespace lakebed::cli {

// In UTF-8, from the encoding in the job's options.
ImportFile DecodedCopy(const ImportJob& job, const ImportFile& file);

// With LF for CR LF, and an empty line for each that holds only spaces. Quoted text stays as it is.
ImportFile CopyWithPlainLines(const ImportJob& job, const ImportFile& file, std::string_view delimiter);

}  // namespace lakebed::cli
