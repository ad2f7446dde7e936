#include "lakebed/clients/hdfs_upload.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/storage/backoff.hpp"
#include "lakebed/storage/network.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr size_t kMostHeldHdfsBytes = 16 << 20;

// Returns the hidden file, which is whole and on the data nodes' disks.
std::string UploadBeside(HdfsCluster& cluster, const std::string& path, std::string_view bytes) {
  for (Backoff backoff;;) {
    std::string hidden = JoinPath(ParentOf(path), "." + NewAttempt() + ".tmp");
    const HdfsReply reply =
        cluster.Transfer("PUT", hidden, "CREATE&overwrite=false&createflag=create,sync_block", bytes, kMaxJsonBytes);
    if (reply.Succeeded()) {
      return hidden;
    }
    if (reply.in_doubt || !reply.exception.empty()) {
      cluster.Ask("DELETE", hidden, "DELETE");
    }
    // A request that arrived twice is refused because of its own first arrival.
    const bool met_itself =
        reply.exception == "FileAlreadyExistsException" || reply.exception == "AlreadyBeingCreatedException";
    if (!(met_itself ? backoff.WaitBriefly() : backoff.WaitAfter(reply))) {
      cluster.Fail("write", path, reply);
    }
  }
}

// With an option, the name node refuses by an exception. HttpFS ignores options, and answers false.
HdfsReply Rename(HdfsCluster& cluster, const std::string& from, const std::string& to, const char* option) {
  HdfsReply reply = cluster.Ask(
      "PUT", from, Concat("RENAME&renameoptions=", option, "&destination=", UrlEncode(PathWithinCluster(to))));
  if (reply.Succeeded() && !reply.body.empty() && !SaysTrue(reply)) {
    reply.status = 403;
    reply.exception = "FileAlreadyExistsException";
    reply.message = "it does not rename over a file. Give the name node's own address, not a gateway's.";
  }
  return reply;
}

// Settles a rename that did not report success. Deleting the hidden file stops any request that is still on its way.
// If it was still there, ours never landed. If not, an earlier request may have renamed it, and the bytes tell.
Outcome SettleRename(HdfsCluster& cluster, const std::string& hidden, const std::string& path, std::string_view bytes) {
  const HdfsReply removal = cluster.Ask("DELETE", hidden, "DELETE");
  if (!removal.Succeeded()) {
    return Outcome::kUnknown;
  }
  if (SaysTrue(removal)) {
    return Outcome::kLost;
  }
  const HdfsReply found = cluster.Download(path, "", static_cast<int64_t>(bytes.size()));
  if (found.is_above_limit || (found.Succeeded() && found.body != bytes)) {
    return Outcome::kLost;
  }
  return found.Succeeded() && !removal.in_doubt ? Outcome::kPublished : Outcome::kUnknown;
}

// WebHDFS can append, but neither syncs that nor lets it be tried again. So a large file waits on the local disk.
class HdfsOutputFile : public OutputFile {
 public:
  HdfsOutputFile(std::shared_ptr<HdfsCluster> cluster, std::string path)
      : cluster_(std::move(cluster)), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    size_ += bytes.size();
    if (size_ <= kMostHeldHdfsBytes) {
      held_.append(bytes);
      return;
    }
    if (!spool_) {
      std::string name = JoinPath(SpoolFolder(), "lakebed-XXXXXX");
      const int descriptor = mkostemp(name.data(), O_CLOEXEC);
      Check(descriptor >= 0 && unlink(name.c_str()) == 0);
      spool_.reset(fdopen(descriptor, "w+"));
      Spool(std::exchange(held_, {}));
    }
    Spool(bytes);
  }

  void Close() override {
    if (!spool_) {
      PutHdfsFile(*cluster_, path_, held_);
      return;
    }
    Check(std::fflush(spool_.get()) == 0);
    void* start = mmap(nullptr, size_, PROT_READ, MAP_SHARED, fileno(spool_.get()), 0);
    Check(start != MAP_FAILED);
    const auto unmap = [this](void* mapped) { munmap(mapped, size_); };
    const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);
    PutHdfsFile(*cluster_, path_, {static_cast<const char*>(start), size_});
  }

 private:
  static std::string SpoolFolder() {
    const std::string named = FirstVariable({"TMPDIR"});
    return named.empty() ? "/tmp" : named;
  }

  void Spool(std::string_view bytes) {
    Check(spool_ && std::fwrite(bytes.data(), 1, bytes.size(), spool_.get()) == bytes.size());
  }

  void Check(bool succeeded) const {
    if (!succeeded) {
      const std::string reason = std::generic_category().message(errno);
      throw Error(ErrorKind::kStorage, "Cannot keep ", path_, " in ", SpoolFolder(), " until it is whole: ", reason,
                  ". Name a folder with room in TMPDIR.");
    }
  }

  const std::shared_ptr<HdfsCluster> cluster_;
  const std::string path_;
  size_t size_ = 0;
  std::string held_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> spool_{nullptr, std::fclose};
};

}  // namespace

void PutHdfsFile(HdfsCluster& cluster, const std::string& path, std::string_view bytes) {
  const std::string hidden = UploadBeside(cluster, path, bytes);
  const HdfsReply reply = Rename(cluster, hidden, path, "OVERWRITE");
  if (!reply.Succeeded() && SettleRename(cluster, hidden, path, bytes) != Outcome::kPublished) {
    cluster.Fail("write", path, reply);
  }
}

std::unique_ptr<OutputFile> CreateHdfsFile(std::shared_ptr<HdfsCluster> cluster, std::string path) {
  return std::make_unique<HdfsOutputFile>(std::move(cluster), std::move(path));
}

Outcome CreateHdfsFileIfAbsent(HdfsCluster& cluster, const std::string& path, std::string_view bytes) {
  const std::string hidden = UploadBeside(cluster, path, bytes);
  HdfsReply reply;
  Outcome outcome = Outcome::kUnknown;
  try {
    reply = Rename(cluster, hidden, path, "NONE");
    outcome = reply.Succeeded() ? Outcome::kPublished : SettleRename(cluster, hidden, path, bytes);
  } catch (const Error&) {
    // Throwing would say that nothing was created.
  }
  // Without a winner, the failure was the store's and not a race.
  if (outcome == Outcome::kLost && reply.exception != "FileAlreadyExistsException" &&
      !cluster.Ask("GET", path, "GETFILESTATUS").Succeeded()) {
    cluster.Fail("write", path, reply);
  }
  return outcome;
}

}  // namespace lakebed
