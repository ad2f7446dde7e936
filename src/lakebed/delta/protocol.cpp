#include "lakebed/delta/protocol.hpp"

#include <algorithm>
#include <array>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

constexpr int32_t kListingReader = 3;
constexpr int32_t kListingWriter = 7;

// A feature with the lowest versions that imply it or can list it.
struct FeatureLevel {
  std::string_view name;
  int32_t reader;
  int32_t writer;
};

constexpr auto kFeatureLevels = std::to_array<FeatureLevel>({
    {"appendOnly", 1, 2},          {"invariants", 1, 2},           {"checkConstraints", 1, 3},
    {"changeDataFeed", 1, 4},      {"generatedColumns", 1, 4},     {"columnMapping", 2, 5},
    {"identityColumns", 1, 6},     {"allowColumnDefaults", 1, 7},  {"clustering", 1, 7},
    {"domainMetadata", 1, 7},      {"inCommitTimestamp", 1, 7},    {"materializePartitionColumns", 1, 7},
    {"rowTracking", 1, 7},         {"deletionVectors", 3, 7},      {"timestampNtz", 3, 7},
    {"typeWidening", 3, 7},        {"typeWidening-preview", 3, 7}, {"v2Checkpoint", 3, 7},
    {"vacuumProtocolCheck", 3, 7}, {"variantShredding", 3, 7},     {"variantShredding-preview", 3, 7},
    {"variantType", 3, 7},         {"variantType-preview", 3, 7},
});

const FeatureLevel* LevelOf(std::string_view feature) {
  const auto found = std::ranges::find(kFeatureLevels, feature, &FeatureLevel::name);
  return found == kFeatureLevels.end() ? nullptr : &*found;
}

// From version 3 or 7 on, what the older version implied must be listed.
void RaiseVersions(Protocol& protocol, int32_t reader, int32_t writer) {
  const Features readers = protocol.ReaderFeatures();
  const Features all = protocol.AllFeatures();
  protocol.reader_version = std::max(protocol.reader_version, reader);
  protocol.writer_version = std::max({protocol.writer_version, writer, reader >= kListingReader ? kListingWriter : 0});
  if (protocol.reader_version >= kListingReader) protocol.reader_features = readers;
  if (protocol.writer_version >= kListingWriter) protocol.writer_features = all;
}

void RefuseUnknownFeatures(const Features& features, std::string_view root, std::string_view verb) {
  std::string unknown;
  for (const std::string& feature : features) {
    if (LevelOf(feature) == nullptr) unknown += (unknown.empty() ? "" : ", ") + feature;
  }
  if (!unknown.empty()) {
    throw Error(ErrorKind::kUnsupported, "Lakebed cannot ", verb, " the Delta table at ", root,
                ": it lacks the table feature ", unknown, ". Use an engine that has it, or drop the feature there.");
  }
}

}  // namespace

Features Protocol::ReaderFeatures() const {
  if (reader_version >= kListingReader) return reader_features;
  const bool maps = reader_version == 2 && (writer_version >= kListingWriter ? writer_features.contains("columnMapping")
                                                                             : writer_version >= 5);
  return maps ? Features{"columnMapping"} : Features{};
}

Features Protocol::AllFeatures() const {
  Features all = ReaderFeatures();
  if (writer_version >= kListingWriter) {
    all.insert(writer_features.begin(), writer_features.end());
    return all;
  }
  for (const FeatureLevel& level : kFeatureLevels) {
    if (level.writer <= writer_version && level.reader <= reader_version) all.emplace(level.name);
  }
  return all;
}

bool Protocol::Supports(std::string_view feature) const {
  const Features all = AllFeatures();
  return all.contains(feature) || all.contains(std::string(feature) + "-preview");
}

void Protocol::Require(std::string_view feature) {
  if (Supports(feature)) return;
  const FeatureLevel* known = LevelOf(feature);
  const FeatureLevel level = known != nullptr ? *known : FeatureLevel{feature, 1, kListingWriter};
  RaiseVersions(*this, level.reader, level.writer);
  if (writer_version >= kListingWriter) writer_features.emplace(feature);
  if (reader_version >= kListingReader && level.reader > 1) reader_features.emplace(feature);
  if (feature == "rowTracking" || feature == "clustering") Require("domainMetadata");
}

void Protocol::Merge(const Protocol& other) {
  RaiseVersions(*this, other.reader_version, other.writer_version);
  for (const std::string& feature : other.AllFeatures()) Require(feature);
}

void Protocol::CheckReadable(std::string_view root) const {
  if (reader_version < 1 || reader_version > kListingReader) {
    throw Error(ErrorKind::kUnsupported, "The Delta table at ", root, " has the protocol's reader version ",
                reader_version, ", and Lakebed reads 1 to ", kListingReader, ". Use the engine that wrote it.");
  }
  RefuseUnknownFeatures(reader_features, root, "read");
}

void Protocol::CheckWritable(std::string_view root) const {
  if (writer_version < 1 || writer_version > kListingWriter) {
    throw Error(ErrorKind::kUnsupported, "The Delta table at ", root, " has the protocol's writer version ",
                writer_version, ", and Lakebed writes 1 to ", kListingWriter, ". Use the engine that wrote it.");
  }
  RefuseUnknownFeatures(writer_features, root, "write to");
}

bool IsProtocolProperty(std::string_view key) {
  return key == kMinReaderVersion || key == kMinWriterVersion || key.starts_with(kFeaturePrefix);
}

void ListProtocol(const Protocol& protocol, Properties& properties) {
  properties[kMinReaderVersion] = std::to_string(protocol.reader_version);
  properties[kMinWriterVersion] = std::to_string(protocol.writer_version);
  if (protocol.writer_version < kListingWriter) return;
  for (const std::string& feature : protocol.AllFeatures()) {
    properties[std::string(kFeaturePrefix) + feature] = "supported";
  }
}

Protocol ListedProtocol(const Properties& properties) {
  Protocol protocol{.reader_version = 1, .writer_version = 1};
  const auto reader = static_cast<int32_t>(NumberProperty(properties, kMinReaderVersion).value_or(1));
  const auto writer = static_cast<int32_t>(NumberProperty(properties, kMinWriterVersion).value_or(2));
  RaiseVersions(protocol, reader, writer);
  for (const auto& [key, value] : properties) {
    if (key.starts_with(kFeaturePrefix)) protocol.Require(std::string_view(key).substr(kFeaturePrefix.size()));
  }
  return protocol;
}

std::string_view KnownFeature(std::string_view name) {
  for (const FeatureLevel& level : kFeatureLevels) {
    if (duckdb::StringUtil::CIEquals(std::string(level.name), std::string(name))) return level.name;
  }
  return {};
}

}  // namespace lakebed::delta
