#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lakebed/table/conflicts.hpp"
#include "lakebed/table/holdings.hpp"
#include "lakebed/table/new_files.hpp"

namespace lakebed {

// One table's part in a commit.
struct Participant {
  const Table& table;
  std::string branch;
  Draft draft;
  std::vector<RecordedRead> reads;
  Operation operation;
  NewFiles& files;
  Holdings& holdings;
  // Set if the writer already has its turn at the table.
  std::unique_ptr<Turn> turn;

  CommitResult result;
};

// The one commit loop. The participants have changes and share a publisher. It fills in their results, and takes out
// of their new files those that must stay.
void CommitTogether(std::span<Participant> participants);

}  // namespace lakebed
