#include "lakebed/storage/process.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "lakebed/model/error.hpp"
#include "lakebed/model/murmur3.hpp"

namespace lakebed {
namespace {

std::string FirstLineOf(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Equal for two processes exactly when a process id means the same to both. Empty when the system does not tell.
const std::string& ProcessSpace() {
  static const std::string space = [] {
    std::error_code error;
    const std::string numbering = std::filesystem::read_symlink("/proc/self/ns/pid", error);
    const std::string boot = FirstLineOf("/proc/sys/kernel/random/boot_id");
    // Machines that were cloned while running share a boot id.
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    return boot.empty() || error ? std::string() : Concat(boot, "/", Murmur3(host.data() + numbering), "/");
  }();
  return space;
}

// It has ended, and its parent has not asked how.
bool IsZombie(pid_t id) {
  const std::string folder = Concat("/proc/", id);
  const std::string status = FirstLineOf(folder + "/stat");
  const size_t name_end = status.rfind(')');
  if (name_end == std::string::npos || !std::string_view(status).substr(name_end).starts_with(") Z")) return false;
  // The state is the first thread's, and others may still be at work.
  std::error_code error;
  std::filesystem::directory_iterator threads(folder + "/task", error);
  return !error && (threads == end(threads) || threads.increment(error) == end(threads));
}

}  // namespace

std::string NameOfThisProcess() { return ProcessSpace().empty() ? "" : ProcessSpace() + std::to_string(getpid()); }

std::optional<bool> IsProcessRunning(const std::string& name) {
  const std::string& space = ProcessSpace();
  if (space.empty() || !name.starts_with(space)) return std::nullopt;
  pid_t id = 0;
  std::from_chars(name.data() + space.size(), name.data() + name.size(), id);
  if (id <= 0) return std::nullopt;
  // Signal 0 only asks.
  return (kill(id, 0) == 0 || errno != ESRCH) && !IsZombie(id);
}

}  // namespace lakebed
