#pragma once

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/config.hpp"

// The settings of Spark's that change what a statement writes. They have Spark's names.
namespace lakebed::sql {

inline constexpr const char* kOverwriteModeSetting = "spark.sql.sources.partitionOverwriteMode";
inline constexpr const char* kAutoMergeSetting = "spark.databricks.delta.schema.autoMerge.enabled";

void RegisterSparkSettings(duckdb::DBConfig& config);

// INSERT OVERWRITE replaces only the partitions that it writes to.
bool OverwritesDynamically(duckdb::ClientContext& context);
// Every MERGE is WITH SCHEMA EVOLUTION.
bool MergesEvolveSchema(duckdb::ClientContext& context);

}  // namespace lakebed::sql
