#include "simulator/model.hpp"

#include "lakebed/model/error.hpp"

namespace lakebed::test {

Model Observe(Storage& storage, const Snapshot* snapshot) {
  if (snapshot == nullptr) return {};
  const TableMetadata& metadata = snapshot->metadata();
  const auto counter = metadata.properties.find(kCounterProperty);
  const std::optional<Identity>& identity = metadata.schema.fields[2].identity;
  Model model{.exists = true,
              .rows = ReadRows(storage, *snapshot),
              .columns = metadata.schema.fields.size(),
              .values_required = metadata.schema.fields[1].required,
              .batch = snapshot->LastBatch(kSimulatedApp),
              .append_only = metadata.rules.append_only,
              .counter = counter == metadata.properties.end() ? 0 : std::stoll(counter->second),
              .identity_mark = identity ? identity->high_water_mark.value_or(0) : 0};
  if (const auto counted = snapshot->Totals().rows; counted && counted != std::ssize(model.rows)) {
    throw Error(ErrorKind::kCorrupt, "The totals say ", *counted, " rows, but the table is ", model);
  }
  return model;
}

bool SameRowsAndSchema(const Model& left, const Model& right) {
  return left.rows == right.rows && left.columns == right.columns && left.values_required == right.values_required;
}

std::ostream& operator<<(std::ostream& out, const Model& model) {
  if (!model.exists) return out << "{no table}";
  out << "{columns " << model.columns << ", required " << model.values_required << ", batch "
      << model.batch.value_or(-1) << ", append-only " << model.append_only << ", counter " << model.counter << ", mark "
      << model.identity_mark << ", rows";
  for (const Row& row : model.rows) out << " " << row;
  return out << "}";
}

}  // namespace lakebed::test
