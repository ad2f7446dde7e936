#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/sql/scan/scan.hpp"

namespace lakebed::sql {
namespace {

// The sources that SQL text names.
struct NamedSources {
  std::mutex mutex;
  std::unordered_map<uint64_t, std::weak_ptr<ScanSource>> by_id;
};

NamedSources& AllNamedSources() {
  // Never destroyed, since a source may outlive the statics when the process ends.
  static auto& sources = *new NamedSources();
  return sources;
}

uint64_t NextSourceId() {
  static std::atomic<uint64_t> last_id = 0;
  return ++last_id;
}

}  // namespace

struct ScanSource::State {
  Runtime& runtime;
  std::string name;
  // Null when each execution takes the transaction's.
  ViewPtr view;
  std::shared_ptr<Transaction> transaction;
  std::optional<TableMetadata> pending;
  uint64_t id = NextSourceId();

  std::mutex mutex;
  std::unordered_map<std::string, uint64_t> numbers;
  std::vector<std::shared_ptr<const DataFile>> numbered;
};

ScanSource::ScanSource(Runtime& runtime, std::string name, ViewPtr view)
    : state_(new State{runtime, std::move(name), std::move(view)}) {}

ScanSource::ScanSource(std::shared_ptr<Transaction> transaction, bool rerunnable, std::optional<TableMetadata> pending)
    : ScanSource(transaction->table().runtime, transaction->table().name, rerunnable ? nullptr : transaction->view()) {
  state_->transaction = std::move(transaction);
  state_->pending = std::move(pending);
}

ScanSource::~ScanSource() {
  const std::lock_guard lock(AllNamedSources().mutex);
  AllNamedSources().by_id.erase(state_->id);
}

ViewPtr ScanSource::view() const {
  const std::lock_guard lock(state_->mutex);
  ViewPtr view = rerunnable() ? state_->transaction->view() : state_->view;
  if (!view) throw Error(ErrorKind::kNotFound, "Table ", state_->name, " does not exist any more");
  return view;
}

DataFile ScanSource::File(uint64_t number) const {
  const std::lock_guard lock(state_->mutex);
  if (number >= state_->numbered.size()) {
    throw Error(ErrorKind::kInvalidInput, "No scan of ", state_->name, " has read a file with the number ", number);
  }
  return *state_->numbered[number];
}

std::vector<uint64_t> ScanSource::Number(const std::shared_ptr<const FileSet>& files) {
  std::vector<uint64_t> numbers;
  numbers.reserve(files->size());
  const std::lock_guard lock(state_->mutex);
  for (const DataFile& file : *files) {
    const auto [entry, is_new] = state_->numbers.emplace(file.path, state_->numbered.size());
    if (is_new) state_->numbered.emplace_back();
    state_->numbered[entry->second] = std::shared_ptr<const DataFile>(files, &file);
    numbers.push_back(entry->second);
  }
  return numbers;
}

Runtime& ScanSource::runtime() const { return state_->runtime; }
const std::string& ScanSource::name() const { return state_->name; }
bool ScanSource::rerunnable() const { return state_->transaction && !state_->view; }
const std::optional<TableMetadata>& ScanSource::pending() const { return state_->pending; }
Transaction* ScanSource::transaction() const { return state_->transaction.get(); }

uint64_t ScanSource::Publish(const std::shared_ptr<ScanSource>& source) {
  const std::lock_guard lock(AllNamedSources().mutex);
  AllNamedSources().by_id[source->state_->id] = source;
  return source->state_->id;
}

std::shared_ptr<ScanSource> ScanSource::Find(uint64_t id) {
  const std::lock_guard lock(AllNamedSources().mutex);
  const auto found = AllNamedSources().by_id.find(id);
  return found == AllNamedSources().by_id.end() ? nullptr : found->second.lock();
}

}  // namespace lakebed::sql
