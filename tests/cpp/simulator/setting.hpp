#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "lakebed/storage/runtime.hpp"
#include "support/memory_storage.hpp"

namespace lakebed::test {

class Dice {
 public:
  explicit Dice(Runtime& runtime) : runtime_(runtime) {}

  int64_t Below(size_t count) const { return static_cast<int64_t>(runtime_.Random() % count); }
  bool Percent(int64_t chance) const { return Below(100) < chance; }

 private:
  Runtime& runtime_;
};

// What the seed chooses before the schedule starts. Varying the mix finds more than one rich mix would.
struct Setting {
  static Setting Choose(const std::string& format, Dice dice);

  std::string format;
  // The table as it is created.
  TableMetadata metadata;
  // Otherwise the processes race to create it.
  bool starts_with_table = true;
  bool has_catalog = false;
  bool is_remote = false;
  bool takes_turns = false;
  // Old metadata files are deleted so soon that a slow writer may be unable to tell whether it landed.
  bool forgets_quickly = false;
  // Whether VACUUM is among the statements.
  bool cleans = false;
  // The table keeps no replaced version and no uncommitted file, or no more of its log than it must.
  bool keeps_no_files = false;
  bool keeps_no_log = false;

  int processes = 0;
  int transactions_each = 0;
  int64_t keys = 0;
  // The chance in a hundred that another process goes on before a storage call.
  int64_t switch_percent = 0;
  std::vector<Fault> faults;
  int64_t publish_fault_percent = 0;
  // Chances in a thousand, at each call.
  int64_t fault_permille = 0;
  int64_t kill_permille = 0;
  int64_t power_cut_permille = 0;
  // Everybody stands still for longer than a lease lasts.
  int64_t pause_permille = 0;

  bool is_delta() const { return format == "delta"; }
};

std::ostream& operator<<(std::ostream& out, const Setting& setting);

}  // namespace lakebed::test
