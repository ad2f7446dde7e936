#include "lakebed/iceberg/admit.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::iceberg {
namespace {

int FormatVersionFor(const TableMetadata* current, const Properties& proposed) {
  const int64_t lowest = current ? IntegerProperty(current->properties, kFormatVersionProperty).value() : 1;
  if (!proposed.contains(kFormatVersionProperty)) return current ? static_cast<int>(lowest) : 2;
  const std::optional<int64_t> version = IntegerProperty(proposed, kFormatVersionProperty);
  if (!version || *version < 1 || *version > kHighestFormatVersion) {
    throw Error(ErrorKind::kUnsupported, "Property 'format-version' cannot be '", proposed.at(kFormatVersionProperty),
                "'. Lakebed writes Iceberg versions 1 to ", kHighestFormatVersion, ".");
  }
  if (*version < lowest) {
    throw Error(ErrorKind::kInvalidInput, "Property 'format-version' cannot be lowered from ", lowest, " to ", *version,
                ". Copy the rows into a new table instead.");
  }
  return static_cast<int>(*version);
}

void AdmitProperties(const Succession& succession, TableMetadata& proposed) {
  Properties& properties = proposed.properties;
  CheckProperties(properties, succession.current ? succession.current->properties : Properties());
  if (auto comment = properties.extract(kCommentProperty)) proposed.comment = std::move(comment.mapped());
  if (succession.starts_over && succession.current) {
    // A replacement keeps the table's history, and so for how long.
    for (const auto& [key, value] : succession.current->properties) {
      if (key.starts_with("history.expire.") || key == "gc.enabled") properties.emplace(key, value);
    }
  }
  if (succession.starts_over) AddNewTableDefaults(properties, succession.format_version);
  properties[kFormatVersionProperty] = std::to_string(succession.format_version);
  proposed.rules = RulesOf(properties, succession.format_version);
  try {
    ApplyNameMapping(proposed, "the table's properties");
  } catch (const Error& error) {
    throw Error(ErrorKind::kInvalidInput, "The property is not a name mapping: ", error.message());
  }
}

std::string SortOrderNotice(const TableState& base, const TableMetadata& current, const Schema& schema) {
  const MetadataFile& file = base.file();
  const auto order = std::ranges::find(file.sort_orders, file.default_sort_order_id, &SortOrder::id);
  if (order == file.sort_orders.end()) return "";
  const auto is_dropped = [&](FieldId id) { return current.schema.Find(id) && !schema.Find(id); };
  const bool loses_order = std::ranges::any_of(order->sources, is_dropped);
  return loses_order ? "The table's sort order used a dropped column, and was removed." : "";
}

}  // namespace

Admission Admit(Runtime& runtime, const TableState* base, const TableMetadata* current, TableMetadata proposed,
                bool replaces) {
  if (!proposed.checks.empty()) {
    throw Error(ErrorKind::kUnsupported, "Iceberg has no CHECK constraints, so \"", proposed.checks.begin()->first,
                "\" cannot be stored. Use a Delta table.");
  }
  Succession succession{.current = current,
                        .starts_over = replaces || current == nullptr,
                        .format_version = FormatVersionFor(current, proposed.properties),
                        .last_partition_id = base ? base->file().last_partition_id : kFirstPartitionFieldId - 1};
  succession.has_files = !succession.starts_over && (base == nullptr || !base->file().snapshots.empty());
  proposed.id = current ? current->id : runtime.NewUuid();
  AdmitSchema(succession, proposed);
  AdmitSpec(succession, proposed);
  AdmitProperties(succession, proposed);
  std::string notice = base ? SortOrderNotice(*base, *current, proposed.schema) : "";
  return {std::move(proposed), std::move(notice)};
}

std::string DottedName(const Schema& schema, FieldId id) { return Join(schema.PathTo(id), ".", &Field::name); }

}  // namespace lakebed::iceberg
