#pragma once

#include <functional>
#include <string>
#include <vector>

#include "simulator/model.hpp"
#include "simulator/setting.hpp"

namespace lakebed::test {

// One statement, said twice: as Lakebed runs it, and as it changes the model.
struct Statement {
  std::string text;
  std::function<void(ToyEngine&)> run;
  // False if, on this table, the statement would have been refused or would have seen something else than it did.
  std::function<bool(Model&)> apply;
  // Nothing but a change of the table's definition may make it conflict.
  bool is_append = false;
  // It may commit any number of times, and changes nothing that the model knows.
  bool is_clean_up = false;
  // It gives up every version but the newest.
  bool is_forced = false;
};

// Makes up transactions. To simulate another operation, write a method for it and add that to `kKinds`.
class StatementMaker {
 public:
  // `versions` grows while the schedule runs.
  StatementMaker(const Setting& setting, const Versions& versions, Dice dice);

  std::vector<Statement> NextTransaction();
  Statement Create();
  Statement Append();
  // Rows for all the keys, in one file unless the table is partitioned.
  Statement Fill();
  Statement ForcedVacuum();

 private:
  struct Kind;
  static const std::vector<Kind> kKinds;
  // These come on top in a schedule that cleans up: the clean-ups, and what races them.
  static const std::vector<Kind> kCleaningKinds;

  Statement Select();
  Statement SelectOldVersion();
  Statement AppendBatch();
  Statement AppendIdentity();
  Statement InsertCount();
  Statement Delete();
  Statement DeleteOneUnread();
  Statement Update();
  Statement Overwrite();
  Statement Replace();
  Statement Compact();
  Statement Vacuum();
  Statement Restore();
  Statement Undo();
  Statement RequireValues();
  Statement AddColumn();
  Statement RaiseCounter();
  Statement SetAppendOnly();

  Statement Insert(const Rows& rows) const;
  Statement CleanUp(std::optional<Millis> retention) const;
  Rows NewRows();
  KeyRange NewRange() const;
  // Of the versions so far, or none.
  std::optional<Version> AnyVersion() const;

  const Setting& setting_;
  const Versions& versions_;
  Dice dice_;
  // The kinds that this schedule uses, each as often as its weight says.
  std::vector<const Kind*> kinds_;
  int64_t tags_ = 1000;
};

}  // namespace lakebed::test
