#include "lakebed/model/error.hpp"

#include <utility>

#include "duckdb/common/error_data.hpp"

namespace lakebed {
namespace {

struct KindTraits {
  const char* name;
  duckdb::ExceptionType type;
};

KindTraits TraitsOf(ErrorKind kind) {
  using duckdb::ExceptionType;
  switch (kind) {
    case ErrorKind::kInvalidInput:
      return {"invalid_input", ExceptionType::INVALID_INPUT};
    case ErrorKind::kUnsupported:
      return {"unsupported", ExceptionType::NOT_IMPLEMENTED};
    case ErrorKind::kNotFound:
      return {"not_found", ExceptionType::CATALOG};
    case ErrorKind::kAlreadyExists:
      return {"already_exists", ExceptionType::CATALOG};
    case ErrorKind::kSchema:
      return {"schema", ExceptionType::BINDER};
    case ErrorKind::kConstraint:
      return {"constraint", ExceptionType::CONSTRAINT};
    case ErrorKind::kVersionNotFound:
      return {"version_not_found", ExceptionType::INVALID_INPUT};
    case ErrorKind::kConflict:
      return {"conflict", ExceptionType::TRANSACTION};
    case ErrorKind::kCommitUnknown:
      return {"commit_unknown", ExceptionType::IO};
    case ErrorKind::kCorrupt:
      return {"corrupt", ExceptionType::IO};
    case ErrorKind::kStorage:
      break;
  }
  return {"storage", ExceptionType::IO};
}

}  // namespace

Error::Error(std::string message, ErrorKind kind)
    : duckdb::Exception({{"lakebed", TraitsOf(kind).name}}, TraitsOf(kind).type, message),
      kind_(kind),
      message_(std::move(message)) {}

std::string MessageOf(const std::exception& exception) { return duckdb::ErrorData(exception).RawMessage(); }

}  // namespace lakebed
