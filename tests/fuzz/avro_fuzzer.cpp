// Reads the input as a manifest list and as a manifest, and checks that what it accepts survives being written again.

#include <string>
#include <vector>

#include "fuzzing.hpp"
#include "lakebed/iceberg/manifest_writer.hpp"

namespace lakebed::fuzz {
namespace {

using iceberg::AvroFile;
using iceberg::ManifestEntry;

// The columns of the Iceberg tables in seeds.sql.
const std::vector<iceberg::TypedField> kFields = {
    {1, LogicalType::BIGINT},         {2, LogicalType::VARCHAR},   {3, LogicalType::DOUBLE},
    {4, LogicalType::DECIMAL(20, 2)}, {5, LogicalType::TIMESTAMP}, {6, LogicalType::UUID},
    {7, LogicalType::BOOLEAN},        {8, LogicalType::BLOB},      {9, LogicalType::DATE}};

iceberg::PartitionType PartitionedByEveryField() {
  iceberg::PartitionType type;
  for (const iceberg::TypedField& column : kFields) {
    const Field source = Field::Of("column " + std::to_string(column.id), column.type);
    type.spec.fields.push_back({.source_id = column.id, .id = 999 + column.id, .name = source.name});
    type.fields.push_back(iceberg::PartitionValueField(type.spec.fields.back(), &source));
  }
  return type;
}

const iceberg::PartitionType kPartitionType = PartitionedByEveryField();
iceberg::AvroSchemaCache schemas;

void CheckManifestList(const AvroFile& file) {
  iceberg::ManifestList list;
  if (!Accepts([&] { list = iceberg::ReadManifestList(file); })) return;
  for (const iceberg::ManifestFile& row : list) row.PartitionStats(kPartitionType);
  const std::string bytes = iceberg::EncodeManifestList(list, 3, {});
  const iceberg::ManifestList again = iceberg::ReadManifestList(AvroFile(bytes, kPath, schemas));
  Require(again.size() == list.size(), "A manifest list changed when it was written again.");
}

std::string Describe(const ManifestEntry& entry) {
  FileStats stats;
  entry.DecodeStats(kFields, stats);
  return Concat(entry.path, entry.record_count, entry.sequence_number, entry.TargetPath().value_or(""),
                entry.Numbers(entry.equality_ids).size(), stats.at(1).lower.IsNull(),
                kPartitionType.Key(kPartitionType.Decode(entry.partition, kPath)));
}

void CheckManifest(const AvroFile& file, bool holds_deletes) {
  const iceberg::ManifestFile row{.holds_deletes = holds_deletes, .first_row_id = 0};
  iceberg::ManifestWriter writer({.format_version = 3}, kPartitionType, holds_deletes);
  std::vector<std::string> read;
  const auto copy = [&](const ManifestEntry& entry) {
    read.push_back(Describe(entry));
    writer.Copy(entry, iceberg::EntryStatus::kExisting);
  };
  if (!Accepts([&] { iceberg::Manifest(file, row).VisitLive(copy); })) return;
  const AvroFile copied(writer.Finish().bytes, kPath, schemas);
  std::vector<std::string> read_again;
  iceberg::Manifest(copied, row).VisitLive([&](const ManifestEntry& entry) { read_again.push_back(Describe(entry)); });
  Require(read == read_again, "A manifest changed when it was written again.");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::optional<AvroFile> file;
  if (!Accepts([&] { file.emplace(std::string(TextOf(data, size)), kPath, schemas); })) return 0;
  CheckManifestList(*file);
  CheckManifest(*file, false);
  CheckManifest(*file, true);
  return 0;
}

}  // namespace lakebed::fuzz
