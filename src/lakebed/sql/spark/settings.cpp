#include "lakebed/sql/spark/settings.hpp"

#include <string>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

void CheckOverwriteMode(duckdb::ClientContext& /*context*/, duckdb::SetScope /*scope*/, duckdb::Value& value) {
  const std::string mode = duckdb::StringUtil::Lower(value.ToString());
  if (mode != "static" && mode != "dynamic") {
    throw Error(ErrorKind::kInvalidInput, kOverwriteModeSetting, " is static or dynamic, not ", value.ToString());
  }
  value = duckdb::Value(mode);
}

bool SettingIs(duckdb::ClientContext& context, const char* name, const char* text) {
  duckdb::Value value;
  return context.TryGetCurrentSetting(name, value) && value.ToString() == text;
}

}  // namespace

void RegisterSparkSettings(duckdb::DBConfig& config) {
  config.AddExtensionOption(kOverwriteModeSetting,
                            "With dynamic, INSERT OVERWRITE replaces only the partitions that it writes to",
                            duckdb::LogicalType::VARCHAR, duckdb::Value("static"), CheckOverwriteMode);
  config.AddExtensionOption(kAutoMergeSetting, "Whether every MERGE is WITH SCHEMA EVOLUTION",
                            duckdb::LogicalType::BOOLEAN, duckdb::Value::BOOLEAN(false));
}

bool OverwritesDynamically(duckdb::ClientContext& context) {
  return SettingIs(context, kOverwriteModeSetting, "dynamic");
}

bool MergesEvolveSchema(duckdb::ClientContext& context) { return SettingIs(context, kAutoMergeSetting, "true"); }

}  // namespace lakebed::sql
