#include "lakebed/iceberg/batches.hpp"

#include <optional>
#include <string_view>

#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/summary.hpp"

namespace lakebed::iceberg {
namespace {

// A property's value is `number@time`, with a time by which the main branch held that batch.
struct StoredBatch {
  std::optional<int64_t> number;
  std::optional<Millis> since;

  explicit StoredBatch(std::string_view text)
      : number(ParseInteger(text.substr(0, text.find('@')))), since(ParseInteger(text.substr(text.find('@') + 1))) {}
};

}  // namespace

Batches BatchesAt(const TableState& state, const RecordPtr& snapshot) {
  Batches batches;
  RecordPtr oldest;
  bool found_own = false;
  state.VisitAncestors(snapshot, [&](const RecordPtr& ancestor) {
    oldest = ancestor;
    if (ancestor->json.find(kChangeIdKey) == std::string::npos) return true;
    const Properties summary = ancestor->Summary();
    found_own = summary.contains(kChangeIdKey);
    for (const auto& [app_id, number] : MembersWithPrefix(summary, kBatchPrefix)) {
      if (const auto parsed = ParseInteger(number)) batches[app_id] = *parsed;
    }
    return !found_own;
  });
  if (found_own || !oldest || !oldest->parent_id) return batches;
  for (const auto& [app_id, text] : MembersWithPrefix(state.file().properties, kBatchPrefix)) {
    const StoredBatch stored(text);
    if (stored.number && stored.since <= oldest->timestamp) batches[app_id] = *stored.number;
  }
  return batches;
}

void WriteBatches(const Batches& batches, Properties& summary) {
  for (const auto& [app_id, number] : batches) summary[std::string(kBatchPrefix) + app_id] = std::to_string(number);
}

void SetMainBatches(const Batches& batches, Millis since, Properties& properties) {
  std::erase_if(properties, [&](const auto& property) {
    if (!property.first.starts_with(kBatchPrefix)) return false;
    const auto batch = batches.find(property.first.substr(kBatchPrefix.size()));
    const StoredBatch stored(property.second);
    return batch == batches.end() || stored.number != batch->second || stored.since > since;
  });
  for (const auto& [app_id, number] : batches) {
    properties.emplace(std::string(kBatchPrefix) + app_id, std::to_string(number) + "@" + std::to_string(since));
  }
}

}  // namespace lakebed::iceberg
