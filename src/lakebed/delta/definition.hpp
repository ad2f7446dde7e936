#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakebed/delta/actions.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed::delta {

// A protocol and a metadata action, understood. Versions share it until one of the two changes.
struct Definition {
  // Throws kUnsupported for a table that Lakebed cannot read, and kCorrupt with `source` for a damaged one.
  Definition(Protocol table_protocol, MetadataAction table_action, const std::string& root, const std::string& source);

  Protocol protocol;
  MetadataAction action;
  TableMetadata metadata;
  std::vector<Field> partition_columns;
  bool maps_columns = false;
  bool has_commit_timestamps = false;
  // New files need row ids, also before `delta.enableRowTracking` promises that all have them.
  bool assigns_row_ids = false;
};

using DefinitionPtr = std::shared_ptr<const Definition>;

// Whether the properties, with the protocol listed among them, turn column mapping on.
bool MapsColumns(const Properties& properties);

// The action that stores `metadata`. What `TableMetadata` has no place for is taken from `previous`.
MetadataAction ActionOf(const TableMetadata& metadata, MetadataAction previous);

// Adds the features that the schema, constraints and properties use.
void RequireFeatures(const TableMetadata& metadata, Protocol& protocol);

// The struct member that the names lead to, ignoring case; with `physical`, they are physical names. Null if none.
const Field* FindMember(const Schema& schema, const std::vector<std::string>& names, bool physical);

inline constexpr const char* kClusteringDomain = "delta.clustering";
// Those of the table's clustering columns that `schema` has.
std::vector<const Field*> ClusteringColumns(const TableState& state, const Schema& schema);

}  // namespace lakebed::delta
