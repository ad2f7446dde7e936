#include "lakebed/sql/history/ledger.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/function/scalar_function.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/row_selection.hpp"

namespace lakebed::sql {
namespace {

using duckdb::idx_t;

// Lets SQL text name an object by a number. A bound function then keeps the object alive.
template <typename Object>
class Handle : public duckdb::FunctionData {
 public:
  explicit Handle(std::shared_ptr<const Object> object) : object_(std::move(object)) {}

  static int64_t Publish(const std::shared_ptr<const Object>& object) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(published_, [](const auto& entry) { return entry.second.expired(); });
    published_[++last_number_] = object;
    return last_number_;
  }

  // The number is the function's first argument.
  static duckdb::unique_ptr<Handle> Bind(duckdb::BindScalarFunctionInput& input) {
    const auto number = input.GetNonNullConstant(idx_t{0}).GetValue<int64_t>();
    const std::scoped_lock lock(mutex_);
    const auto found = published_.find(number);
    auto object = found == published_.end() ? nullptr : found->second.lock();
    if (!object) throw Error(ErrorKind::kInvalidInput, "This function is only for Lakebed's own queries");
    return duckdb::make_uniq<Handle>(std::move(object));
  }

  static const Object& Of(duckdb::ExpressionState& state) {
    return *state.expr.Cast<duckdb::BoundFunctionExpression>().BindInfo()->template Cast<Handle>().object_;
  }

  const Object& object() const { return *object_; }
  duckdb::unique_ptr<duckdb::FunctionData> Copy() const override { return duckdb::make_uniq<Handle>(object_); }
  bool Equals(const duckdb::FunctionData& other) const override { return object_ == other.Cast<Handle>().object_; }

 private:
  static inline std::mutex mutex_;
  static inline std::map<int64_t, std::weak_ptr<const Object>> published_;
  static inline int64_t last_number_ = 0;

  std::shared_ptr<const Object> object_;
};

duckdb::unique_ptr<duckdb::FunctionData> BindRowSteps(duckdb::BindScalarFunctionInput& input) {
  return Handle<Ledger>::Bind(input);
}

void RowSteps(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
  Handle<Ledger>::Of(state).FindSteps(arguments.data[1], arguments.data[2], result);
}

duckdb::unique_ptr<duckdb::FunctionData> BindStepValue(duckdb::BindScalarFunctionInput& input) {
  auto handle = Handle<StepValues>::Bind(input);
  input.GetBoundFunction().SetReturnType(handle->object().type);
  return handle;
}

void StepValue(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
  const auto& values = Handle<StepValues>::Of(state).values;
  const auto steps = arguments.data[1].Values<uint32_t>();
  // A chunk seldom spans many steps, so each step's value is converted once.
  std::unordered_map<uint32_t, idx_t> slots;
  duckdb::Vector distinct(result.GetType(), arguments.size());
  duckdb::SelectionVector selection(arguments.size());
  for (idx_t row = 0; row < arguments.size(); ++row) {
    const uint32_t step = steps[row].IsValid() ? steps[row].GetValue() : 0;
    const auto [slot, is_new] = slots.try_emplace(step, slots.size());
    if (is_new) distinct.Append(values.at(step));
    selection.set_index(row, slot->second);
  }
  result.Slice(distinct, selection, arguments.size());
}

}  // namespace

void Ledger::Add(uint32_t step, const DataFile& file, RowSet rows) {
  auto& entries = entries_[file.path];
  if (entries.empty()) files_.push_back(file);
  entries.push_back({step, std::move(rows)});
}

std::string Ledger::Sql(const std::shared_ptr<Ledger>& ledger, Runtime& runtime, const std::string& table_name,
                        const TableMetadata& metadata, const std::string& select, const std::string& alias) {
  auto selection = std::make_shared<RowSelection>(metadata);
  const uint32_t first_step = ledger->entries_.begin()->second.front().step;
  bool one_step = true;
  for (DataFile& file : std::exchange(ledger->files_, {})) {
    RowSet rows;
    for (const Entry& entry : ledger->entries_.at(file.path)) {
      rows |= entry.rows;
      one_step &= entry.step == first_step;
    }
    // They are keyed by field ids, which need not be those of `metadata`.
    file.stats.clear();
    selection->AddOnly(std::move(file), rows);
  }
  ledger->source_ = std::make_shared<ScanSource>(runtime, table_name, selection);
  const std::string step = one_step ? Concat(first_step, "::UINTEGER")
                                    : Concat("unnest(lakebed_row_steps(", Handle<Ledger>::Publish(ledger), ", ",
                                             kFileColumn, ", ", kPositionColumn, "))");
  return Concat("SELECT ", step, " AS step, ", select, " FROM ", ScanSql(ledger->source_), " AS ", alias);
}

void Ledger::FindSteps(const duckdb::Vector& files, const duckdb::Vector& positions, duckdb::Vector& result) const {
  const auto file_of = files.Values<uint64_t>();
  const auto position_of = positions.Values<int64_t>();
  const idx_t count = files.size();

  // Row and step. Each run of ascending positions in one file costs one intersection for each of the file's entries.
  std::vector<std::pair<idx_t, uint32_t>> matches;
  std::vector<uint64_t> run;
  for (idx_t start = 0; start < count; start += run.size()) {
    const uint64_t file = file_of[start].GetValue();
    run.clear();
    for (idx_t row = start; row < count && file_of[row].GetValue() == file; ++row) {
      const auto position = static_cast<uint64_t>(position_of[row].GetValue());
      if (!run.empty() && position <= run.back()) break;
      run.push_back(position);
    }
    const RowSet asked(run.size(), run.data());
    for (const Entry& entry : entries_.at(source_->File(file).path)) {
      auto next = run.begin();
      for (const uint64_t position : asked& entry.rows) {
        if (*next != position) next = std::lower_bound(next, run.end(), position);
        matches.emplace_back(start + static_cast<idx_t>(next++ - run.begin()), entry.step);
      }
    }
  }
  if (!std::ranges::is_sorted(matches)) std::ranges::sort(matches);

  duckdb::ListVector::Reserve(result, matches.size());
  auto* lists = duckdb::FlatVector::GetDataMutable<duckdb::list_entry_t>(result);
  auto* steps = duckdb::FlatVector::GetDataMutable<uint32_t>(duckdb::ListVector::GetChildMutable(result));
  idx_t next = 0;
  for (idx_t row = 0; row < count; ++row) {
    const idx_t offset = next;
    for (; next < matches.size() && matches[next].first == row; ++next) steps[next] = matches[next].second;
    lists[row] = duckdb::list_entry_t(offset, next - offset);
  }
  duckdb::ListVector::SetListSize(result, matches.size());
  duckdb::FlatVector::SetSize(result, count);
}

std::string StepValues::Sql(const std::shared_ptr<StepValues>& values, const std::string& step) {
  return Concat("lakebed_step_value(", Handle<StepValues>::Publish(values), ", ", step, ")");
}

void RegisterLedger(duckdb::ExtensionLoader& loader) {
  duckdb::ScalarFunction row_steps("lakebed_row_steps",
                                   {LogicalType::BIGINT, LogicalType::UBIGINT, LogicalType::BIGINT},
                                   LogicalType::LIST(LogicalType::UINTEGER), RowSteps, BindRowSteps);
  // File numbers mean nothing until the scan runs, so the optimizer must not work out a call ahead.
  row_steps.SetStability(duckdb::FunctionStability::CONSISTENT_WITHIN_QUERY);
  loader.RegisterFunction(std::move(row_steps));
  loader.RegisterFunction(duckdb::ScalarFunction("lakebed_step_value", {LogicalType::BIGINT, LogicalType::UINTEGER},
                                                 LogicalType::ANY, StepValue, BindStepValue));
}

}  // namespace lakebed::sql
