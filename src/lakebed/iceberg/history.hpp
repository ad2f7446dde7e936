#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/iceberg/snapshot.hpp"
#include "lakebed/model/change.hpp"

namespace lakebed::iceberg {

// A sentence that names the oldest and the newest.
std::string ReadableSnapshots(const TableState& state);

// These throw kVersionNotFound, naming what can be read.
RecordPtr SnapshotWithId(const TableState& state, Version id);
// What the main branch was at then.
RecordPtr SnapshotAtTime(const TableState& state, Millis time);
const Ref& RefNamed(const TableState& state, const std::string& name);

// As the methods of `Format`.
void VisitHistory(const IcebergSnapshot& head, const std::function<bool(CommitRecord)>& visit);
std::optional<std::vector<CommitRecord>> CommitsBetween(std::optional<Version> from, const IcebergSnapshot& to);

}  // namespace lakebed::iceberg
