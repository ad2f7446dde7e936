#include "simulator/referee.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/table/metadata_changes.hpp"

namespace lakebed::test {
namespace {

template <typename... Parts>
void Require(bool holds, const Parts&... parts) {
  if (!holds) throw std::logic_error(Concat(parts...));
}

// Nothing if the run could not have happened on this table.
std::optional<Model> Replay(const Run& run, Model model) {
  const auto applies = [&](const Statement& statement) { return statement.apply(model); };
  return std::ranges::all_of(run.statements, applies) ? std::optional(model) : std::nullopt;
}

std::optional<Version> VersionOf(const SnapshotPtr& snapshot) { return snapshot ? snapshot->version() : std::nullopt; }

}  // namespace

Referee::Referee(std::function<TablePtr()> open) : open_(std::move(open)), table_(open_()), moments_(1) {}

bool Referee::NoticePublish(Run& run) {
  const SnapshotPtr head = table_->Latest();
  if (head == moments_.back().snapshot) return false;  // It was no commit, or fell into a hole.
  const Model& before = moments_.back().model;
  const Model found = Observe(table_->runtime.storage(), head.get());
  Require(!run.landed, run.name, " landed twice");
  Require(!run.was_rejected, run.name, " landed although it was rejected");
  const std::optional<Model> expected = Replay(run, before);
  Require(expected.has_value(), run.name, " could not have run on ", before);
  Require(found == *expected, run.name, " turned ", before, "\ninto ", found, "\nand not ", *expected);

  moments_.push_back({found, head->version(), head, &run});
  if (!run.IsCleanUp()) run.landed = now();
  if (head->version()) versions_.emplace(*head->version(), found);
  return true;
}

void Referee::NoticePowerCut() {
  table_ = open_();
  const SnapshotPtr head = table_->Latest();
  const Model found = Observe(table_->runtime.storage(), head.get());
  while (moments_.back().model != found || moments_.back().version != VersionOf(head)) {
    Require(now() > last_acknowledged_, "A power cut turned ", moments_.back().model, "\ninto ", found);
    const Moment lost = std::move(moments_.back());
    moments_.pop_back();
    lost.run->landed.reset();
    if (lost.version != moments_.back().version) versions_.erase(*lost.version);
  }
  moments_.back().snapshot = head;
}

void Referee::JudgeSuccess(Run& run, const CommitResult& result) {
  if (result.committed) {
    Require(run.landed.has_value(), run.name, " was acknowledged but did not land");
    Require(result.version == moments_[*run.landed].version && result.previous == moments_[*run.landed - 1].version,
            run.name, " was told the wrong versions");
    last_acknowledged_ = std::max(last_acknowledged_, *run.landed);
    return;
  }
  JudgeRejection(run, /*is_conflict=*/false);
  // What it saw was true at some time while it ran, so it was neither stale nor torn.
  // A batch that has landed is a no-op even for a run that meant to create the table with it.
  Run judged = run;
  if (run.creates) judged.statements.erase(judged.statements.begin());
  const auto changes_nothing = [&](const Moment& moment) {
    return moment.model.exists && Replay(judged, moment.model) == moment.model;
  };
  Require(std::any_of(moments_.begin() + run.began, moments_.end(), changes_nothing), run.name,
          " committed nothing, which fits no state of the table since it began");
}

void Referee::JudgeRejection(Run& run, bool is_conflict) {
  Require(!run.landed, run.name, " landed but was told that it had not");
  run.was_rejected = true;
  if (!is_conflict || run.is_exposed || !std::ranges::all_of(run.statements, &Statement::is_append)) return;
  const SnapshotPtr& first = moments_[run.began].snapshot;
  const auto has_same_definition = [&](const Moment& moment) {
    return first && SameDefinition(first->metadata(), moment.snapshot->metadata());
  };
  Require(!std::all_of(moments_.begin() + run.began, moments_.end(), has_same_definition), run.name,
          " only appended, and yet conflicted");
}

void Referee::JudgeVersions(const std::vector<Version>& leased) {
  const TablePtr table = open_();
  Storage& storage = table->runtime.storage();
  const Model newest = Observe(storage, table->Latest().get());
  Require(newest == moments_.back().model, "The table was ", moments_.back().model, "\nand is now ", newest);
  std::set<Version> judged;
  for (const Moment& moment : moments_) {
    if (!moment.version || !judged.insert(*moment.version).second) continue;
    SnapshotPtr snapshot;
    if (!table->format->WhatOutlived(*moment.snapshot)) {
      snapshot = table->format->AtVersion(*moment.version);
    } else {
      Require(may_expire_ && moment.version != moments_.back().version, "Version ", *moment.version, " was given up");
      if (std::ranges::count(leased, *moment.version) == 0) continue;
      snapshot = moment.snapshot;
    }
    const Model found = Observe(storage, snapshot.get());
    Require(SameRowsAndSchema(found, moment.model), "Version ", *moment.version, " was ", moment.model, "\nand is now ",
            found);
  }
}

void Referee::JudgeHistory() {
  JudgeVersions({});
  const TablePtr table = open_();
  std::string listed;
  std::set<Version> seen;
  table->format->VisitHistory(*table->Latest(), [&](const CommitRecord& record) {
    listed += " " + record.operation.message;
    return seen.insert(record.version).second;
  });
  std::string expected;
  for (size_t index = now(); index > 0; --index) {
    const Moment& moment = moments_[index];
    if (moment.version == moments_[index - 1].version) continue;
    // Expiry cuts the history at the newest version that it takes.
    if (may_expire_ && !seen.contains(*moment.version) && index < now()) continue;
    expected += " " + (moment.run->IsCleanUp() ? kCleanUpMessage : moment.run->name);
  }
  Require(listed == expected, "The history lists", listed, "\nand not", expected);
}

void Referee::JudgeLeftovers(const std::vector<std::string>& paths, size_t moments) {
  std::set<std::string> committed;
  for (const Moment& moment : std::span(moments_).last(std::min(moments, moments_.size()))) {
    if (!moment.snapshot) continue;
    for (const DataFile& file : moment.snapshot->Files(FileFilter())) committed.insert(file.path);
  }
  for (const std::string& path : paths) {
    Require(committed.contains(path) || !IsToyFile(table_->runtime.storage(), path), path, " was left behind");
  }
}

}  // namespace lakebed::test
