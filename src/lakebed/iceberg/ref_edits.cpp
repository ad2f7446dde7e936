#include <functional>

#include "lakebed/iceberg/batches.hpp"
#include "lakebed/iceberg/history.hpp"
#include "lakebed/iceberg/metadata_edits.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::iceberg {
namespace {

using RefAction = RefEdit::Action;

const char* RefKindName(bool is_tag) { return is_tag ? "tag" : "branch"; }

RecordPtr NewestAncestorWhere(const TableState& state, const RecordPtr& from,
                              const std::function<bool(const SnapshotRecord&)>& test) {
  RecordPtr found;
  state.VisitAncestors(from, [&](const RecordPtr& snapshot) {
    if (test(*snapshot)) found = snapshot;
    return !found;
  });
  return found;
}

bool IsAncestor(const TableState& state, Version id, const RecordPtr& of) {
  return NewestAncestorWhere(state, of, [&](const SnapshotRecord& snapshot) { return snapshot.id == id; }) != nullptr;
}

void CreateRef(const RefEdit& edit, const TableState& base, MetadataFile& next) {
  const bool is_tag = edit.action == RefAction::kCreateTag;
  if (edit.name.empty() || (is_tag && edit.name == kMainBranch)) {
    throw Error(ErrorKind::kInvalidInput, "A ", RefKindName(is_tag), " cannot be named \"", edit.name, "\".");
  }
  const auto existing = next.refs.find(edit.name);
  if (existing != next.refs.end() && (!edit.replace || existing->second.is_tag != is_tag)) {
    throw Error(ErrorKind::kAlreadyExists, "The table already has a ", RefKindName(existing->second.is_tag), " \"",
                edit.name, "\". Drop it, or choose another name.");
  }
  const RecordPtr target = edit.version ? SnapshotWithId(base, *edit.version) : base.Head(kMainBranch);
  if (!target) {
    throw Error(ErrorKind::kVersionNotFound, "The table has no snapshot for the ", RefKindName(is_tag), " \"",
                edit.name, "\" to name. Write to it first.");
  }
  MoveBranch(edit.name, target->id, next);
  next.refs[edit.name].is_tag = is_tag;
  SetRetention(edit, next.refs[edit.name]);
}

void DropRef(const RefEdit& edit, MetadataFile& next) {
  const bool is_tag = edit.action == RefAction::kDropTag;
  if (!is_tag && edit.name == kMainBranch) throw Error(ErrorKind::kInvalidInput, "The main branch cannot be dropped.");
  const auto existing = next.refs.find(edit.name);
  if (existing == next.refs.end() || existing->second.is_tag != is_tag) {
    throw Error(ErrorKind::kNotFound, "The table has no ", RefKindName(is_tag), " \"", edit.name, "\".");
  }
  next.refs.erase(existing);
}

RecordPtr Destination(const RefEdit& edit, const TableState& base, const std::string& branch) {
  const RecordPtr head = base.Head(branch);
  if (edit.action == RefAction::kRollBackToTime) {
    const auto is_earlier = [&](const SnapshotRecord& snapshot) { return snapshot.timestamp < edit.time.value(); };
    if (RecordPtr found = NewestAncestorWhere(base, head, is_earlier)) return found;
    RecordPtr oldest;
    base.VisitAncestors(head, [&](const RecordPtr& snapshot) { return (oldest = snapshot) != nullptr; });
    throw Error(ErrorKind::kVersionNotFound, "Cannot roll back: no ancestor of the current snapshot is older than ",
                TimeText(*edit.time), ".", oldest ? " Choose a time after " + TimeText(oldest->timestamp) + "." : "");
  }
  RecordPtr target = SnapshotWithId(base, edit.version ? *edit.version : RefNamed(base, edit.target).snapshot_id);
  if (edit.action == RefAction::kRollBack && !IsAncestor(base, target->id, head)) {
    throw Error(ErrorKind::kInvalidInput, "Cannot roll back to snapshot ", target->id, ", which is not an ancestor of ",
                "the current one. Use set_current_snapshot or RESTORE.");
  }
  if (edit.action == RefAction::kFastForward && head && !IsAncestor(base, head->id, target)) {
    throw Error(ErrorKind::kInvalidInput, "Cannot fast-forward \"", branch, "\" to \"", edit.target, "\": \"", branch,
                "\" is not an ancestor of it, so commits would be lost.");
  }
  return target;
}

}  // namespace

void SetRetention(const RefEdit& edit, Ref& ref) {
  for (const std::optional<int64_t>& limit : {edit.max_ref_age, edit.max_snapshot_age, edit.min_snapshots}) {
    if (limit && *limit <= 0)
      throw Error(ErrorKind::kInvalidInput, "The retention of \"", edit.name, "\" must be above 0.");
  }
  if (edit.max_ref_age) ref.max_ref_age = edit.max_ref_age;
  if (edit.max_snapshot_age && !ref.is_tag) ref.max_snapshot_age = edit.max_snapshot_age;
  if (edit.min_snapshots && !ref.is_tag) ref.min_snapshots = edit.min_snapshots;
}

std::optional<std::string> ApplyRefEdit(const RefEdit& edit, const TableState& base, MetadataFile& next) {
  std::optional<std::string> moved;
  if (edit.action == RefAction::kCreateBranch || edit.action == RefAction::kCreateTag) {
    CreateRef(edit, base, next);
  } else if (edit.action == RefAction::kDropBranch || edit.action == RefAction::kDropTag) {
    DropRef(edit, next);
  } else {
    moved = edit.name.empty() ? kMainBranch : edit.name;
    if (next.refs.contains(*moved) && next.refs.at(*moved).is_tag) {
      throw Error(ErrorKind::kInvalidInput, "\"", *moved, "\" is a tag, and only a branch can be moved.");
    }
    MoveBranch(*moved, Destination(edit, base, *moved)->id, next);
  }
  if (next.Head(kMainBranch) != base.file().Head(kMainBranch)) {
    const RecordPtr head = base.FindSnapshot(next.Head(kMainBranch));
    SetMainBatches(BatchesAt(base, head), head->timestamp, next.properties);
  }
  return moved;
}

}  // namespace lakebed::iceberg
