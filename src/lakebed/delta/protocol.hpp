#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "lakebed/model/schema.hpp"

namespace lakebed::delta {

using Features = std::set<std::string, std::less<>>;

// What a table demands of its readers and writers.
struct Protocol {
  int32_t reader_version = 1;
  int32_t writer_version = 2;
  // As the log lists them: only from reader version 3 and writer version 7.
  Features reader_features;
  Features writer_features;

  // The listed features, or those that the versions imply.
  Features ReaderFeatures() const;
  Features AllFeatures() const;
  // Also when the table has the feature's preview.
  bool Supports(std::string_view feature) const;

  // Both raise the versions no further than they must, and never lower them.
  void Require(std::string_view feature);
  void Merge(const Protocol& other);

  // Both throw kUnsupported, naming the version or feature.
  void CheckReadable(std::string_view root) const;
  void CheckWritable(std::string_view root) const;

  bool operator==(const Protocol&) const = default;
};

// SHOW TBLPROPERTIES lists the protocol as `delta.minReaderVersion`, `delta.minWriterVersion` and `delta.feature.*`,
// and users raise it by setting them.
bool IsProtocolProperty(std::string_view key);
void ListProtocol(const Protocol& protocol, Properties& properties);
Protocol ListedProtocol(const Properties& properties);
// The usual spelling of a feature that Lakebed writes, found whatever its case. Empty for any other.
std::string_view KnownFeature(std::string_view name);

inline constexpr std::string_view kFeaturePrefix = "delta.feature.";
inline constexpr const char* kMinReaderVersion = "delta.minReaderVersion";
inline constexpr const char* kMinWriterVersion = "delta.minWriterVersion";

}  // namespace lakebed::delta
