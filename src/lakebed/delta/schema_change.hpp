#pragma once

#include <string>
#include <vector>

#include "lakebed/model/metadata.hpp"

namespace lakebed::delta {

// What a schema change needs of the table. Each names the first column that needs it, or is empty.
struct SchemaNeeds {
  std::string mapping_for_rename;
  std::string mapping_for_drop;
  std::string widening;
};

// Gives the fields Delta's types, and checks the rules that they carry.
void FitSchema(Schema& schema, const Schema* current);

// Checks `proposed` as the next schema of a table whose files stay, and records widenings in it. Afterwards a struct
// member has a physical name exactly if it was there before. `fixed` are columns that cannot be dropped.
SchemaNeeds EvolveSchema(const TableMetadata& current, const std::vector<FieldId>& fixed, TableMetadata& proposed);

// Makes every field a new one.
void ForgetPast(std::vector<Field>& fields);

}  // namespace lakebed::delta
