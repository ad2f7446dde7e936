#include "simulator/statements.hpp"

#include <algorithm>
#include <iterator>
#include <memory>

#include "lakebed/model/error.hpp"

namespace lakebed::test {
namespace {

std::string Show(KeyRange range) { return Concat(range.low, "..", range.high); }

std::string Show(const Rows& rows) {
  std::string text;
  for (const Row& row : rows) text += Concat(" ", row);
  return text;
}

Rows RowsIn(const Model& model, KeyRange range) {
  Rows rows = model.rows;
  std::erase_if(rows, [&](const Row& row) { return !range.Holds(row); });
  return rows;
}

Rows Minus(const Rows& left, const Rows& right) {
  Rows rest;
  std::ranges::set_difference(left, right, std::back_inserter(rest));
  return rest;
}

bool HasNull(const Rows& rows) { return std::ranges::find(rows, kNullValue, &Row::value) != rows.end(); }

bool AddRows(Model& model, const Rows& rows) {
  model.rows.insert(model.rows.end(), rows.begin(), rows.end());
  std::ranges::sort(model.rows);
  return !model.values_required || !HasNull(rows);
}

// The rows are sorted, and must all be there.
bool TakeRows(Model& model, const Rows& rows) {
  const bool is_legal = std::ranges::includes(model.rows, rows) && (rows.empty() || !model.append_only);
  model.rows = Minus(model.rows, rows);
  return is_legal;
}

Row Raised(Row row) { return {row.key, row.value + 1, row.tag}; }

[[noreturn]] void Refuse(const char* why) { throw Error(ErrorKind::kConstraint, why); }

}  // namespace

struct StatementMaker::Kind {
  Statement (StatementMaker::*make)();
  int weight;
  bool stands_alone = false;
};

const std::vector<StatementMaker::Kind> StatementMaker::kKinds = {
    {&StatementMaker::Append, 4},           {&StatementMaker::Select, 2},
    {&StatementMaker::SelectOldVersion, 1}, {&StatementMaker::AppendBatch, 2, true},
    {&StatementMaker::AppendIdentity, 2},   {&StatementMaker::InsertCount, 2},
    {&StatementMaker::Delete, 4},           {&StatementMaker::DeleteOneUnread, 2},
    {&StatementMaker::Update, 4},           {&StatementMaker::Overwrite, 1},
    {&StatementMaker::Replace, 1},          {&StatementMaker::Compact, 2, true},
    {&StatementMaker::Restore, 1, true},    {&StatementMaker::Undo, 2},
    {&StatementMaker::RequireValues, 2},    {&StatementMaker::AddColumn, 1},
    {&StatementMaker::RaiseCounter, 1},     {&StatementMaker::SetAppendOnly, 1},
};

const std::vector<StatementMaker::Kind> StatementMaker::kCleaningKinds = {
    {&StatementMaker::ForcedVacuum, 5, true}, {&StatementMaker::Vacuum, 1, true},
    {&StatementMaker::Overwrite, 3},          {&StatementMaker::Compact, 1, true},
    {&StatementMaker::Restore, 2, true},      {&StatementMaker::SelectOldVersion, 2},
};

StatementMaker::StatementMaker(const Setting& setting, const Versions& versions, Dice dice)
    : setting_(setting), versions_(versions), dice_(dice), kinds_{&kKinds.front()} {
  for (const Kind& kind : kKinds) {
    if (dice_.Percent(35)) kinds_.insert(kinds_.end(), kind.weight, &kind);
  }
  for (const Kind& kind : kCleaningKinds) {
    if (setting.cleans && dice_.Percent(80)) kinds_.insert(kinds_.end(), kind.weight, &kind);
  }
}

std::vector<Statement> StatementMaker::NextTransaction() {
  std::vector<Statement> statements;
  do {
    const Kind& kind = *kinds_[dice_.Below(kinds_.size())];
    if (kind.stands_alone && !statements.empty()) break;
    statements.push_back((this->*kind.make)());
    if (kind.stands_alone) break;
  } while (dice_.Percent(30));
  return statements;
}

Rows StatementMaker::NewRows() {
  Rows rows(1 + dice_.Below(3));
  for (Row& row : rows) row = {dice_.Below(setting_.keys), dice_.Percent(15) ? kNullValue : 0, ++tags_};
  return rows;
}

KeyRange StatementMaker::NewRange() const {
  const int64_t low = dice_.Below(setting_.keys);
  return {low, low + (dice_.Percent(70) ? 0 : dice_.Below(setting_.keys))};
}

std::optional<Version> StatementMaker::AnyVersion() const {
  if (versions_.empty()) return std::nullopt;
  return std::next(versions_.begin(), dice_.Below(versions_.size()))->first;
}

Statement StatementMaker::Create() {
  return {"CREATE", [this](ToyEngine& engine) { engine.transaction().SetMetadata(setting_.metadata); },
          [](Model& model) { return !std::exchange(model, {.exists = true, .columns = 3}).exists; }};
}

Statement StatementMaker::Insert(const Rows& rows) const {
  return {"INSERT" + Show(rows), [=](ToyEngine& engine) { engine.Insert(rows); },
          [=](Model& model) { return AddRows(model, rows); }, /*is_append=*/true};
}

Statement StatementMaker::Append() { return Insert(NewRows()); }

Statement StatementMaker::Fill() {
  Rows rows;
  for (int64_t key = 0; key < setting_.keys; ++key) rows.push_back({key, 0, ++tags_});
  return Insert(rows);
}

Statement StatementMaker::Select() {
  const KeyRange range = NewRange();
  const auto seen = std::make_shared<Rows>();
  return {"SELECT " + Show(range), [=](ToyEngine& engine) { *seen = engine.Select(range); },
          [=](Model& model) { return RowsIn(model, range) == *seen; }};
}

Statement StatementMaker::SelectOldVersion() {
  const std::optional<Version> version = AnyVersion();
  if (!version) return Select();
  const auto seen = std::make_shared<Rows>();
  return {Concat("SELECT AS OF ", *version), [=](ToyEngine& engine) { *seen = engine.SelectVersion(*version); },
          [seen, rows = versions_.at(*version).rows](Model&) { return *seen == rows; }};
}

Statement StatementMaker::AppendBatch() {
  const int64_t number = dice_.Below(3);
  const Rows rows = NewRows();
  return {Concat("INSERT BATCH ", number, Show(rows)),
          [=](ToyEngine& engine) {
            engine.transaction().SetBatch({kSimulatedApp, number});
            engine.Insert(rows);
          },
          [=](Model& model) {
            if (model.batch >= number) return true;
            model.batch = number;
            return AddRows(model, rows);
          },
          /*is_append=*/true};
}

Statement StatementMaker::AppendIdentity() {
  if (!setting_.metadata.schema.fields[2].identity) return Append();
  return {"INSERT IDENTITY",
          [](ToyEngine& engine) {
            const Field column = engine.transaction().view()->metadata().schema.fields[2];
            const int64_t next = column.identity->high_water_mark.value_or(0) + 1;
            engine.Insert({{0, 0, next}});
            engine.transaction().AdvanceIdentity(column.id, next);
          },
          [](Model& model) { return AddRows(model, {{0, 0, ++model.identity_mark}}); }};
}

// Two of these that count each other's range are a write skew.
Statement StatementMaker::InsertCount() {
  const KeyRange range = NewRange();
  const Row row = NewRows().front();
  return {Concat("INSERT ", row, " WITH THE COUNT OF ", Show(range)),
          [=](ToyEngine& engine) { engine.Insert({{row.key, std::ssize(engine.Select(range)), row.tag}}); },
          [=](Model& model) { return AddRows(model, {{row.key, std::ssize(RowsIn(model, range)), row.tag}}); }};
}

Statement StatementMaker::Delete() {
  const KeyRange range = NewRange();
  return {"DELETE " + Show(range), [=](ToyEngine& engine) { engine.Delete(range); },
          [=](Model& model) { return TakeRows(model, RowsIn(model, range)); }};
}

// It records no read, so only the rules about writes protect it.
Statement StatementMaker::DeleteOneUnread() {
  const KeyRange range = NewRange();
  const auto taken = std::make_shared<Rows>();
  return {"DELETE ONE OF " + Show(range),
          [=](ToyEngine& engine) {
            taken->clear();
            engine.ChangeUnread(range, [&](Row row) -> std::optional<Row> {
              if (!taken->empty()) return row;
              taken->push_back(row);
              return std::nullopt;
            });
          },
          [=](Model& model) { return TakeRows(model, *taken); }};
}

Statement StatementMaker::Update() {
  const KeyRange range = NewRange();
  return {"UPDATE " + Show(range), [=](ToyEngine& engine) { engine.Change(range, Raised); },
          [=](Model& model) {
            Rows rows = RowsIn(model, range);
            const bool is_legal = TakeRows(model, rows);
            std::ranges::transform(rows, rows.begin(), Raised);
            return AddRows(model, rows) && is_legal;
          }};
}

Statement StatementMaker::Overwrite() {
  const Rows rows = NewRows();
  return {"OVERWRITE" + Show(rows), [=](ToyEngine& engine) { engine.Overwrite(rows); },
          [=](Model& model) { return TakeRows(model, Rows(model.rows)) && AddRows(model, rows); }};
}

Statement StatementMaker::Replace() {
  // It would make another identity column, and the model knows the mark of only one.
  const TableMetadata& metadata = setting_.metadata;
  if (metadata.schema.fields[2].identity && metadata.properties.contains("delta.columnMapping.mode"))
    return Overwrite();
  return {"REPLACE", [](ToyEngine& engine) { engine.transaction().Replace(engine.transaction().view()->metadata()); },
          [](Model& model) { return TakeRows(model, Rows(model.rows)); }};
}

Statement StatementMaker::Compact() {
  return {"OPTIMIZE", [](ToyEngine& engine) { engine.Compact(); }, [](Model&) { return true; }};
}

Statement StatementMaker::CleanUp(std::optional<Millis> retention) const {
  return {.text = retention ? "VACUUM RETAIN 0 HOURS FORCE" : "VACUUM",
          .run =
              [=](ToyEngine& engine) {
                if (engine.transaction().base()) engine.Vacuum(retention, kCleanUpMessage);
              },
          .apply = [](Model&) { return true; },
          .is_clean_up = true,
          .is_forced = retention || setting_.keeps_no_files};
}

Statement StatementMaker::Vacuum() { return CleanUp(std::nullopt); }

Statement StatementMaker::ForcedVacuum() { return CleanUp(0); }

Statement StatementMaker::Restore() {
  const std::optional<Version> version = AnyVersion();
  if (!version) return Append();
  const auto replaced = std::make_shared<Rows>();
  return {Concat("RESTORE ", *version),
          [=](ToyEngine& engine) {
            *replaced = ReadRows(engine.storage(), *engine.transaction().view());
            engine.transaction().Restore(engine.transaction().table().format->AtVersion(*version));
          },
          [replaced, target = versions_.at(*version), is_delta = setting_.is_delta()](Model& model) {
            const Model present = std::exchange(model, target);
            model.identity_mark = present.identity_mark;
            if (!is_delta) model.counter = present.counter;
            return present.rows == *replaced;
          }};
}

// Reads two old versions, and takes back their difference if the present still allows it.
Statement StatementMaker::Undo() {
  const std::optional<Version> from = AnyVersion();
  const std::optional<Version> to = AnyVersion();
  if (!from) return Append();
  const auto is_possible = [](const Rows& present, const Rows& added, const Rows& deleted) {
    return std::ranges::includes(present, added) && Minus(deleted, present) == deleted;
  };
  return {Concat("UNDO ", *from, " TO ", *to),
          [=](ToyEngine& engine) {
            const Rows before = engine.SelectVersion(*from);
            const Rows after = engine.SelectVersion(*to);
            Rows added = Minus(after, before);
            if (!is_possible(engine.Select(), added, Minus(before, after))) Refuse("The rows have changed since");
            engine.ChangeUnread(
                {}, [&](Row row) { return std::erase(added, row) > 0 ? std::nullopt : std::optional(row); });
            engine.Insert(Minus(before, after));
          },
          [=, before = versions_.at(*from).rows, after = versions_.at(*to).rows](Model& model) {
            return is_possible(model.rows, Minus(after, before), Minus(before, after)) &&
                   TakeRows(model, Minus(after, before)) && AddRows(model, Minus(before, after));
          }};
}

// It checks the rows without recording that, since a transaction knows what a new constraint depends on.
Statement StatementMaker::RequireValues() {
  const bool required = dice_.Percent(70);
  return {required ? "SET NOT NULL" : "DROP NOT NULL",
          [=](ToyEngine& engine) {
            if (required && HasNull(ReadRows(engine.storage(), *engine.transaction().view()))) Refuse("NULL values");
            engine.Alter([&](TableMetadata& metadata) { metadata.schema.fields[1].required = required; });
          },
          [=](Model& model) {
            model.values_required = required;
            return !required || !HasNull(model.rows);
          }};
}

Statement StatementMaker::AddColumn() {
  const std::string name = Concat("column", ++tags_);
  return {"ADD COLUMN " + name,
          [=](ToyEngine& engine) {
            engine.Alter([&](TableMetadata& metadata) {
              metadata.schema.fields.push_back(Field::Of(name, LogicalType::BIGINT));
            });
          },
          [](Model& model) { return ++model.columns > 0; }};
}

Statement StatementMaker::RaiseCounter() {
  return {"RAISE THE COUNTER PROPERTY",
          [](ToyEngine& engine) {
            engine.Alter([](TableMetadata& metadata) {
              std::string& counter = metadata.properties[kCounterProperty];
              counter = std::to_string(counter.empty() ? 1 : std::stoll(counter) + 1);
            });
          },
          [](Model& model) { return ++model.counter > 0; }};
}

Statement StatementMaker::SetAppendOnly() {
  if (!setting_.is_delta()) return RaiseCounter();
  const bool on = dice_.Percent(50);
  return {on ? "SET APPEND-ONLY" : "UNSET APPEND-ONLY",
          [=](ToyEngine& engine) {
            engine.Alter(
                [&](TableMetadata& metadata) { metadata.properties[kAppendOnlyProperty] = on ? "true" : "false"; });
          },
          [=](Model& model) {
            model.append_only = on;
            return true;
          }};
}

}  // namespace lakebed::test
