#pragma once

#include <optional>
#include <string>

#include "lakebed/delta/file_action.hpp"
#include "lakebed/model/row_set.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed::delta {

// The file that holds the vector; nothing when it is in the log itself.
std::optional<std::string> VectorPath(const std::string& root, const VectorDescriptor& vector);

// Throws kCorrupt, naming the file, unless the vector is whole and has as many rows as the log says.
RowSet ReadVector(Storage& storage, const std::string& root, const VectorDescriptor& vector);

// The content of a file of deletion vectors.
class VectorFile {
 public:
  // Where the vector will be, but for the file's `Location`.
  VectorDescriptor Add(const RowSet& rows);
  const std::string& bytes() const { return bytes_; }

  // How the log names the file that has this UUID.
  static std::string Location(const std::string& uuid);

 private:
  std::string bytes_;
};

}  // namespace lakebed::delta
