#pragma once

#include <optional>
#include <string>
#include <utility>

#include "lakebed/storage/path.hpp"
#include "lakebed/table/publisher.hpp"

namespace lakebed::test {

// One table's entry in a catalog that swaps a pointer, as a SQL catalog does. Each value that the pointer has had is a
// numbered file, so the store's faults are the catalog's too.
class SimulatedCatalog : public Registration, public Publisher {
 public:
  SimulatedCatalog(Storage& storage, std::string folder) : storage_(storage), folder_(std::move(folder)) {}

  std::optional<Pointer> Load() override {
    while (auto next = storage_.Read(NextPath(), INT64_MAX)) {
      current_ = std::move(*next);
      ++swaps_;
    }
    return current_.empty() ? std::nullopt : std::optional(Pointer{current_});
  }
  bool TakesUpdates() const override { return false; }
  Publisher& publisher() override { return *this; }

  bool IsAtomicAcrossTables() const override { return false; }
  Outcome Publish(std::span<const PreparedCommit* const> commits) override {
    const PreparedCommit& commit = *commits.front();
    if (!storage_.Stat(commit.path)) storage_.Write(commit.path, commit.bytes);
    storage_.Sync({&commit.path, 1});
    Load();
    return current_ == commit.base_path ? storage_.CreateIfAbsent(NextPath(), commit.path) : Outcome::kLost;
  }

 private:
  std::string NextPath() const { return JoinPath(folder_, std::to_string(swaps_)); }

  Storage& storage_;
  std::string folder_;
  std::string current_;
  int swaps_ = 0;
};

}  // namespace lakebed::test
