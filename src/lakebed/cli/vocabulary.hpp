#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakebed/cli/session.hpp"

namespace lakebed::cli {

// The words that the shell completes: keywords, and the names of catalogs, schemas, tables and columns.
class Vocabulary {
 public:
  explicit Vocabulary(Session& session) : session_(session) {}

  // Names if any start so, and otherwise keywords, in the case of `start`. Never throws.
  std::vector<std::string> Complete(const std::string& start);
  // Looking names up opens every table, so they are kept until a statement may have changed them.
  void Forget() { names_.reset(); }

 private:
  Session& session_;
  std::optional<std::set<std::string>> names_;
  std::set<std::string> keywords_;
};

}  // namespace lakebed::cli
