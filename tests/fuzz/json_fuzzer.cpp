// Reads the input as an Iceberg metadata file and as a Delta log entry.

#include <optional>
#include <string>
#include <vector>

#include "fuzzing.hpp"
#include "lakebed/delta/definition.hpp"
#include "lakebed/delta/stats_reader.hpp"
#include "lakebed/iceberg/batches.hpp"
#include "lakebed/iceberg/summary.hpp"

namespace lakebed::fuzz {
namespace {

void CheckIceberg(std::string_view bytes) {
  std::optional<iceberg::TableState> state;
  if (!Accepts([&] { state.emplace(iceberg::ParseMetadataFile(bytes, kPath, nullptr), kPath, "/table"); })) return;
  for (const iceberg::RecordPtr& snapshot : state->file().snapshots) {
    iceberg::CommitRecordOf(*snapshot);
    state->locations().Actual(snapshot->manifest_list);
  }
  for (const auto& schema : state->file().schemas) Accepts([&] { state->LayoutOf(schema->id); });
  Accepts([&] { iceberg::BatchesAt(*state, state->Head(iceberg::kMainBranch)); });
  const std::string written = iceberg::MetadataFileJson(state->file());
  Require(iceberg::MetadataFileJson(iceberg::ParseMetadataFile(written, kPath, nullptr)) == written,
          "A metadata file changed when it was written again.");
}

void CheckDelta(std::string_view bytes) {
  std::optional<delta::Commit> commit;
  if (!Accepts([&] { commit = delta::ParseCommit(bytes, kPath, 0); })) return;
  const delta::TableState& state = commit->actions.state;
  if (!state.protocol || !state.metadata) return;
  std::optional<delta::Definition> definition;
  if (!Accepts([&] { definition.emplace(*state.protocol, *state.metadata, "/table", kPath); }, "/table")) return;
  std::vector<FieldId> fields;
  definition->metadata.schema.Visit([&](const Field& field) { fields.push_back(field.id); });
  delta::StatsReader reader(definition->metadata, fields);
  DataFile file;
  commit->actions.files.ForEach([&](const delta::FileAction& action, const char*) { reader.Read(action.stats, file); });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  CheckIceberg(TextOf(data, size));
  CheckDelta(TextOf(data, size));
  return 0;
}

}  // namespace lakebed::fuzz
