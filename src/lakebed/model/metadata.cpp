#include "lakebed/model/metadata.hpp"

#include <algorithm>

#include "lakebed/model/error.hpp"

namespace lakebed {

const PartitionSpec& TableMetadata::Spec(int32_t spec_id) const {
  const auto found = std::ranges::find(specs, spec_id, &PartitionSpec::id);
  if (found != specs.end()) return *found;
  if (spec.id == spec_id) return spec;
  throw Error(ErrorKind::kCorrupt, "A file of the table names partition spec ", spec_id,
              ", which the table's metadata does not have");
}

}  // namespace lakebed
