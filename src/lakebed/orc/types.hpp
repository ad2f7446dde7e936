#pragma once

#include <cstdint>
#include <memory>
#include <orc/Type.hh>
#include <string>

#include "lakebed/model/schema.hpp"
#include "lakebed/parquet/conversion.hpp"

// Between ORC's types and ours, as the appendix of Iceberg's specification lays down.
namespace lakebed {

// Text is given as BLOB, so that it is checked on its way to VARCHAR. So is a UUID, and a time is given as BIGINT.
// Throws kCorrupt for a type that no table has.
parquet::StoredColumn StoredColumnOf(const std::string& name, const orc::Type& type);
// Throws kUnsupported for a column that ORC files cannot hold.
std::unique_ptr<orc::Type> OrcTypeOf(const Schema& schema);

// Of a timestamp type.
int64_t TicksPerSecond(const LogicalType& type);
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

}  // namespace lakebed
