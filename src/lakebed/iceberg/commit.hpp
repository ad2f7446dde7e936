#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakebed/iceberg/additions.hpp"
#include "lakebed/iceberg/metadata_store.hpp"
#include "lakebed/iceberg/snapshot.hpp"
#include "lakebed/model/change.hpp"

namespace lakebed::iceberg {

struct IcebergCommit : PreparedCommit {
  static const IcebergCommit& Of(const PreparedCommit& commit) { return static_cast<const IcebergCommit&>(commit); }

  // Null for a new table.
  StatePtr base;
  StatePtr next;
  // Metadata files to delete once the commit has landed.
  std::vector<std::string> retired;

  // These are null when the commit makes no snapshot.
  RecordPtr snapshot;
  std::shared_ptr<const ManifestList> manifests;
  AdditionsPtr data;
  AdditionsPtr deletes;
};

// As `Format::Prepare`.
std::unique_ptr<IcebergCommit> PrepareCommit(TableFiles& table, MetadataStore& store, const StatePtr& base,
                                             const Change& change, const IcebergCommit* previous);
// Fills in what publishes `next` on top of `commit.base`, asserting that the branch has not moved.
void SealCommit(MetadataStore& store, MetadataFile next, const std::string& branch, IcebergCommit& commit);

// As `Format::Resolve`.
Outcome ResolveCommit(Storage& storage, MetadataStore& store, const IcebergCommit& commit);

}  // namespace lakebed::iceberg
