#include "lakebed/storage/round_trips.hpp"

#include <exception>
#include <utility>

namespace lakebed {

void Overlap(Runtime& runtime, const std::string& path, const std::function<void()>& first,
             const std::function<void()>& second) {
  if (runtime.storage().IsRemote(path)) {
    return runtime.ParallelFor(2, [&](size_t index) { index == 0 ? first() : second(); }, /*waits=*/true);
  }
  first();
  second();
}

FirstPage ListFirstPage(Storage& storage, const std::string& directory, const ListOptions& options) {
  constexpr size_t kFilesPerPage = 1000;
  // A listing can be left only by an exception.
  struct PageIsFull : std::exception {};
  FirstPage page;
  try {
    storage.List(directory, options, [&](FileInfo file) {
      page.files.push_back(std::move(file));
      if (page.files.size() == kFilesPerPage) throw PageIsFull();
    });
  } catch (const PageIsFull&) {
    page.is_whole = false;
  }
  return page;
}

}  // namespace lakebed
