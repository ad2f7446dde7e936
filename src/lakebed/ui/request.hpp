#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lakebed::ui {

// What the page asks for. Its text reaches SQL only as a quoted name or literal.
class Request {
 public:
  using Parameters = std::multimap<std::string, std::string>;

  // `abandoned` tells whether nobody waits for the answer any more.
  Request(Parameters parameters, std::function<bool()> abandoned);

  const Parameters& parameters() const { return parameters_; }
  bool IsAbandoned() const { return abandoned_(); }

  bool Has(const std::string& name) const { return parameters_.contains(name); }
  // Empty when it was left out.
  std::string Text(const std::string& name) const;
  std::vector<std::string> Texts(const std::string& name) const;
  // These throw when it was left out.
  int64_t Integer(const std::string& name) const;
  // A string literal.
  std::string Literal(const std::string& name) const;

  // The parts of the table's name below the catalog: `schema`, `table`, and `branch` if there is one.
  std::vector<std::string> TableParts() const;
  // That table in the catalog `lake`, as a quoted name, and as the argument of a function.
  std::string Table() const;
  std::string TableLiteral() const;
  // Such as `refs`, which all branches share.
  std::string MetadataTable(const std::string& name) const;
  // The clause that picks `page`, which counts from 1, and `extra` rows of the next.
  std::string PageClause(int64_t extra = 0) const;

 private:
  const std::string& Required(const std::string& name) const;

  Parameters parameters_;
  std::function<bool()> abandoned_;
};

inline constexpr int64_t kPageRows = 50;

}  // namespace lakebed::ui
