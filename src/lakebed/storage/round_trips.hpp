#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lakebed/storage/runtime.hpp"

// Ways to wait less often for a remote store.
namespace lakebed {

// Does two independent things: at once if `path` is remote, and otherwise in turn.
void Overlap(Runtime& runtime, const std::string& path, const std::function<void()>& first,
             const std::function<void()>& second);

struct FirstPage {
  std::vector<FileInfo> files;
  // False when the folder may hold more.
  bool is_whole = true;
};

// As much of a listing as a remote store gives in one reply.
FirstPage ListFirstPage(Storage& storage, const std::string& directory, const ListOptions& options);

}  // namespace lakebed
