#pragma once

#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed::iceberg {

// As `Format::Admit`.
Admission Admit(Runtime& runtime, const TableState* base, const TableMetadata* current, TableMetadata proposed,
                bool replaces);

// The two halves of it. `current` is null for a new table, and with `starts_over` no file survives.
struct Succession {
  const TableMetadata* current = nullptr;
  bool starts_over = false;
  // Whether data files may exist that were written without this change.
  bool has_files = false;
  int format_version = 2;
  FieldId last_partition_id = 0;
};
// Sets stored types, ids, defaults and `last_field_id`.
void AdmitSchema(const Succession& succession, TableMetadata& proposed);
// Needs the admitted schema, and the spec's sources as its ids. Sets ids, names and `specs`.
void AdmitSpec(const Succession& succession, TableMetadata& proposed);

// Such as `address.city`.
std::string DottedName(const Schema& schema, FieldId id);

}  // namespace lakebed::iceberg
