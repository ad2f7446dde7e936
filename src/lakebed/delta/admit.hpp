#pragma once

#include "lakebed/delta/snapshot.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed::delta {

// As `Format::Admit`. The protocol that the result needs is listed among its properties.
Admission AdmitMetadata(const LogFolder& folder, const DeltaSnapshot* base, const TableMetadata* current,
                        TableMetadata proposed, bool replaces);

}  // namespace lakebed::delta
