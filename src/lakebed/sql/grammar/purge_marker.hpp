#pragma once

#include "duckdb/parser/parsed_data/drop_info.hpp"
#include "duckdb/parser/parsed_data/extra_drop_info.hpp"

namespace lakebed::sql {

// Marks DROP TABLE ... PURGE. DuckDB's own tables ignore it, since they are always gone for good.
struct PurgeMarker final : duckdb::ExtraDropInfo {
  PurgeMarker() : ExtraDropInfo(duckdb::ExtraDropInfoType::INVALID) {}
  duckdb::unique_ptr<ExtraDropInfo> Copy() const override { return duckdb::make_uniq<PurgeMarker>(); }

  static bool IsOn(const duckdb::DropInfo& drop) {
    return dynamic_cast<const PurgeMarker*>(drop.extra_drop_info.get()) != nullptr;
  }
};

}  // namespace lakebed::sql
