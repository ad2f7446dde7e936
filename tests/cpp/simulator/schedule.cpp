#include "simulator/schedule.hpp"

#include <array>
#include <deque>
#include <memory>
#include <utility>

#include "lakebed/iceberg/iceberg.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/lease_record.hpp"
#include "simulator/fiber.hpp"
#include "simulator/referee.hpp"
#include "simulator/simulated_catalog.hpp"
#include "support/simulated_runtime.hpp"

namespace lakebed::test {
namespace {

constexpr int64_t kMostCalls = 100'000;
constexpr Millis kMonth = Millis{30} * 24 * 3600 * 1000;
constexpr int kTurnPatience = 100;
constexpr std::array kCallNames = {"read",  "read part", "stat",    "list",    "create", "append",
                                   "close", "sync",      "publish", "replace", "delete"};
constexpr std::array kFaultNames = {"none", "refused",    "reply lost", "request lost",
                                    "late", "sent twice", "not synced"};

// The errors that show that a race with a clean-up was run.
constexpr std::array<std::pair<const char*, const char*>, 3> kRaceSigns = {{
    {"was given up", "reader came too late"},
    {"has given up", "restore came too late"},
    {"has lapsed", "writer lost its lease"},
}};

struct Process {
  std::unique_ptr<Fiber> fiber;
  TablePtr table;
  Run* run = nullptr;
  // Its calls have no effect until it has unwound, and then it starts afresh.
  bool is_dead = false;
  bool met_fault = false;
  // The store refuses every call until this transaction has ended.
  bool is_cut_off = false;
  // The store has failed it at a lease, so that it may go without one for a while.
  bool lost_lease = false;
  // While its statements run.
  const ToyEngine* engine = nullptr;
};

class SimulatedTurn : public Turn {
 public:
  explicit SimulatedTurn(bool& is_taken) : is_taken_(is_taken) { is_taken_ = true; }
  ~SimulatedTurn() override { is_taken_ = false; }

 private:
  bool& is_taken_;
};

class Schedule {
 public:
  Schedule(const std::string& format, uint64_t seed, Tally& tally, bool verbose)
      : runtime_(seed),
        dice_(runtime_),
        setting_(Setting::Choose(format, dice_)),
        root_(Concat("memory://", format, seed)),
        referee_([this] { return OpenTable(); }),
        maker_(setting_, referee_.versions(), dice_),
        tally_(tally),
        verbose_(verbose) {
    store().is_remote = setting_.is_remote;
    store().before_call = [this](Call call, const std::string& path) { return BeforeCall(call, path); };
    runtime_.on_sleep = [this] { LetOthersRun(); };
    if (setting_.keeps_no_log) referee_.AllowExpiry();
    if (setting_.takes_turns) store().take_turn = [this] { return TakeTurn(); };
  }

  Verdict Play() {
    Note(setting_);
    if (setting_.starts_with_table) RunAlone(maker_.Fill());
    RunProcesses();
    while (DeliverLate()) {
    }
    RunAlone(maker_.Fill());  // Once the faults stop, commits go through.
    if (!any_fault_ && !referee_.may_expire()) Judge([&] { referee_.JudgeLeftovers(store().Paths()); });
    CutPower();
    Judge([&] { referee_.JudgeHistory(); });
    if (setting_.cleans) FreeEverything();
    store().before_call = nullptr;
    return std::move(verdict_);
  }

 private:
  MemoryStorage& store() { return runtime_.memory(); }

  TablePtr OpenTable() {
    if (!setting_.has_catalog) return runtime_.Open(setting_.format, root_ + "/t");
    const auto entry = std::make_shared<SimulatedCatalog>(store(), root_ + "/catalog");
    return std::make_shared<Table>(Table{runtime_, iceberg::Open(runtime_, entry, root_ + "/t"), "t", entry});
  }

  void RunAlone(Statement statement) {
    Process process;
    current_ = &process;
    if (!RunTransaction(process, {std::move(statement)})) Violate("A statement failed with nothing in its way");
    process.table = nullptr;
    current_ = nullptr;
  }

  // Whatever the processes have left behind lapses in the end.
  void FreeEverything() {
    runtime_.now += kMonth;
    RunAlone(maker_.ForcedVacuum());
    // The metadata of a CREATE that lost looks like a second table in the folder, whose files are left alone.
    const bool may_share_folder = setting_.has_catalog && !setting_.starts_with_table;
    if (!may_share_folder) Judge([&] { referee_.JudgeLeftovers(store().Paths(), /*moments=*/1); });
    Judge([&] { referee_.JudgeVersions({}); });
  }

  void RunProcesses() {
    processes_.resize(setting_.processes);
    std::vector<Process*> running;
    for (Process& process : processes_) {
      process.fiber = std::make_unique<Fiber>([this, &process] {
        for (int count = 0; count < setting_.transactions_each; ++count) {
          RunTransaction(process, maker_.NextTransaction());
        }
      });
      running.push_back(&process);
    }
    while (!running.empty()) {
      current_ = running[dice_.Below(running.size())];
      current_->fiber->Resume();
      NoticeChanges();
      if (std::exchange(current_, nullptr)->fiber->finished()) {
        std::erase_if(running, [](const Process* process) { return process->fiber->finished(); });
      }
      if (dice_.Percent(15)) DeliverLate();
      if (setting_.cleans && dice_.Percent(3)) RenewLeases();
    }
  }

  // Returns whether it succeeded. After a conflict it may run again, holding the turn, as a lone statement does.
  bool RunTransaction(Process& process, const std::vector<Statement>& statements) {
    if (!process.table || process.is_dead) {
      process.table = nullptr;
      process.is_dead = process.lost_lease = false;
      process.table = OpenTable();
    }
    std::optional<Transaction> transaction;
    for (;;) {
      process.met_fault = process.is_cut_off = false;
      Run& run = *(process.run = &runs_.emplace_back(Run{"run" + std::to_string(runs_.size()), statements}));
      run.began = referee_.now();
      run.is_exposed = process.lost_lease;
      try {
        const CommitResult result = Execute(process, transaction, run);
        Report(run, result.committed ? "committed" : "changed nothing");
        if (!process.is_dead) Judge([&] { referee_.JudgeSuccess(run, result); });
        return true;
      } catch (const Error& error) {
        JudgeError(process, run, error);
        if (error.kind() != ErrorKind::kConflict || process.is_dead || dice_.Percent(50)) return false;
      } catch (const std::exception& exception) {
        if (!process.met_fault) Violate(Concat(run.name, " failed: ", MessageOf(exception)));
        return false;
      }
    }
  }

  CommitResult Execute(Process& process, std::optional<Transaction>& transaction, Run& run) {
    if (transaction) {
      transaction->Restart(/*keep_turn=*/true);
    } else {
      transaction.emplace(process.table);
    }
    if (!transaction->base()) {
      run.statements.insert(run.statements.begin(), maker_.Create());
      run.creates = run.is_exposed = true;
    }
    ToyEngine engine(*transaction);
    const std::unique_ptr<const ToyEngine*, void (*)(const ToyEngine**)> is_running(
        &(process.engine = &engine), [](const ToyEngine** running) { *running = nullptr; });
    for (const Statement& statement : run.statements) {
      Note(run.name, ": ", statement.text);
      if (statement.is_forced) referee_.AllowExpiry();
      statement.run(engine);
      transaction->RecordOperation({.name = "WRITE", .message = run.name});
    }
    const SnapshotPtr base = transaction->base();
    const CommitResult result = transaction->Commit();
    if (result.committed && base && result.previous != base->version()) ++tally_["committed on a newer version"];
    return result;
  }

  void JudgeError(const Process& process, Run& run, const Error& error) {
    const ErrorKind kind = error.kind();
    const bool is_unknown = kind == ErrorKind::kCommitUnknown;
    Report(run, process.is_dead                ? "died"
                : kind == ErrorKind::kConflict ? "conflicted"
                : is_unknown                   ? "unknown"
                                               : "failed");
    Note("  ", error.message());
    if (process.is_dead) return;
    for (const auto& [words, race] : kRaceSigns)
      tally_[race] += error.message().find(words) != std::string::npos ? 1 : 0;
    // A clean-up's own lease is on the head alone, and a writer without one may wake in a hole.
    const bool met_clean_up =
        referee_.may_expire() &&
        (kind == ErrorKind::kVersionNotFound || ((is_unknown || kind == ErrorKind::kStorage) && run.is_exposed) ||
         (kind == ErrorKind::kCorrupt && (run.is_exposed || run.IsCleanUp())));
    const bool has_cause = kind == ErrorKind::kConflict || kind == ErrorKind::kConstraint || met_clean_up ||
                           (process.met_fault && (is_unknown || kind == ErrorKind::kStorage)) ||
                           (setting_.forgets_quickly && is_unknown);
    if (!has_cause) Violate(run.name + " failed without cause: " + error.message());
    if (!is_unknown) Judge([&] { referee_.JudgeRejection(run, kind == ErrorKind::kConflict); });
  }

  Fault BeforeCall(Call call, const std::string& path) {
    if (is_judging_) return Fault::kNone;
    NoticeChanges();
    Process& process = *current_;
    ++runtime_.now;
    if (++calls_ > kMostCalls) Violate("The schedule makes no progress");
    // DuckDB may hold a lock while it reads or writes a Parquet file.
    const bool is_in_duckdb = path.ends_with(".parquet") && call != Call::kCreate && call != Call::kSync;
    if (process.fiber && !is_in_duckdb) {
      if (dice_.Percent(setting_.switch_percent)) LetOthersRun();
      MaybeCrash(process);
      if (dice_.Below(1000) < setting_.pause_permille) Pause();
    }
    const bool is_over = process.is_dead || process.is_cut_off || !verdict_.violation.empty();
    const Fault fault = is_over ? Fault::kRefused : process.fiber ? ChooseFault(call) : Fault::kNone;
    if (verbose_ || (fault != Fault::kNone && !is_over)) {
      Note("    ", process.run->name, " ", kCallNames.at(static_cast<size_t>(call)), " ", path,
           ", fault: ", kFaultNames.at(static_cast<size_t>(fault)));
    }
    process.met_fault |= fault != Fault::kNone;
    any_fault_ |= fault != Fault::kNone;
    const bool is_bookkeeping = path.find(kOwnFolder) != std::string::npos;
    if (is_bookkeeping && fault != Fault::kNone) process.lost_lease = process.run->is_exposed = true;
    if (call == Call::kDelete && !is_bookkeeping && (process.run->IsCleanUp() || setting_.keeps_no_log)) {
      has_deleted_ = true;
    }
    if (call == Call::kPublish) {
      ++tally_[std::string("publish with fault: ") + kFaultNames.at(static_cast<size_t>(fault))];
      publisher_ = process.run;
      published_path_ = path;
      process.is_cut_off |= fault != Fault::kNone && dice_.Percent(15);
      if (fault == Fault::kLate) late_publishers_.push_back(process.run);
    }
    return fault;
  }

  Fault ChooseFault(Call call) const {
    const int64_t permille = call == Call::kPublish ? 10 * setting_.publish_fault_percent : setting_.fault_permille;
    if (setting_.faults.empty() || dice_.Below(1000) >= permille) return Fault::kNone;
    return setting_.faults[dice_.Below(setting_.faults.size())];
  }

  void MaybeCrash(Process& process) {
    if (process.is_dead) return;
    if (dice_.Below(1000) < setting_.kill_permille) {
      Report(*process.run, "killed");
      process.is_dead = true;
    } else if (dice_.Below(1000) < setting_.power_cut_permille) {
      Report(*process.run, "lost power");
      CutPower();
    }
  }

  void Pause() {
    Note("a long pause");
    runtime_.now += 2 * kLeaseTerm;
    for (Process& process : processes_) {
      if (process.run != nullptr) process.run->is_exposed = true;
    }
  }

  void RenewLeases() {
    NoticeChanges();
    Note("a minute passes");
    runtime_.now += kLeaseTerm / 5;
    Judge([&] { runtime_.DoChores(); });
  }

  void CutPower() {
    for (Process& process : processes_) process.is_dead = true;
    late_publishers_.clear();
    store().PowerCut([&] { return runtime_.Random(); });
    Judge([&] { referee_.NoticePowerCut(); });
  }

  void LetOthersRun() {
    if (!is_judging_ && current_->fiber) current_->fiber->Yield();
  }

  std::unique_ptr<Turn> TakeTurn() {
    for (int waits = 0; is_turn_taken_ && waits < kTurnPatience; ++waits) LetOthersRun();
    return is_turn_taken_ ? nullptr : std::make_unique<SimulatedTurn>(is_turn_taken_);
  }

  bool DeliverLate() {
    if (!store().DeliverLate()) return false;
    publisher_ = late_publishers_.front();
    late_publishers_.pop_front();
    if (store().published() != published_) Report(*publisher_, "landed late");
    return true;
  }

  // Runs before anything else can happen to the store, so that the referee sees each commit on its own.
  void NoticePublish() {
    if (std::exchange(published_, store().published()) == store().published()) return;
    Judge([&] {
      const bool is_commit = referee_.NoticePublish(*publisher_);
      if (is_commit ? publisher_->IsCleanUp()
                    : published_path_.ends_with(".json") && !published_path_.ends_with("compacted.json")) {
        ++tally_[is_commit ? "clean-up committed" : "fell into a hole"];
        // Like a fault, a hole leaves the writer in doubt, and so its files in place.
        any_fault_ |= !is_commit;
      }
    });
  }

  void NoticeChanges() {
    NoticePublish();
    if (!std::exchange(has_deleted_, false)) return;
    std::vector<Version> leased;
    for (const Process& process : processes_) {
      if (process.engine == nullptr || process.is_dead || process.run->is_exposed || process.run->IsCleanUp()) continue;
      const SnapshotPtr& base = process.engine->transaction().base();
      if (base && base->version()) leased.push_back(*base->version());
      leased.insert(leased.end(), process.engine->held_versions().begin(), process.engine->held_versions().end());
    }
    ++tally_[leased.empty() ? "deleted files" : "deleted files beside a lease"];
    Judge([&] { referee_.JudgeVersions(leased); });
  }

  void Judge(const std::function<void()>& check) {
    if (!verdict_.violation.empty()) return;
    is_judging_ = true;
    try {
      check();
    } catch (const std::exception& exception) {
      Violate(MessageOf(exception));
    }
    is_judging_ = false;
  }

  // Not thrown, since Lakebed would take that for a failure of the store.
  void Violate(std::string violation) {
    if (!verdict_.violation.empty()) return;
    Note("VIOLATION");
    verdict_.violation = std::move(violation);
  }

  void Report(const Run& run, const char* event) {
    NoticePublish();
    ++tally_[event];
    Note(run.name, " ", event);
  }

  template <typename... Parts>
  void Note(const Parts&... parts) {
    if (verdict_.violation.empty()) verdict_.trace += Concat(parts..., "\n");
  }

  SimulatedRuntime runtime_;
  Dice dice_;
  Setting setting_;
  std::string root_;
  Referee referee_;
  StatementMaker maker_;
  Tally& tally_;
  bool verbose_;

  std::vector<Process> processes_;
  Process* current_ = nullptr;
  std::deque<Run> runs_;
  Run* publisher_ = nullptr;
  std::deque<Run*> late_publishers_;
  std::string published_path_;
  int64_t published_ = 0;
  int64_t calls_ = 0;
  bool is_turn_taken_ = false;
  bool is_judging_ = false;
  bool any_fault_ = false;
  bool has_deleted_ = false;
  Verdict verdict_;
};

}  // namespace

Verdict RunSchedule(const std::string& format, uint64_t seed, Tally& tally, bool verbose) {
  return Schedule(format, seed, tally, verbose).Play();
}

}  // namespace lakebed::test
