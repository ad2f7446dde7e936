#pragma once

#include <gmock/gmock.h>

#include <string>

#include "lakebed/model/error.hpp"

namespace lakebed::test {

// Matches a function that throws an error of this kind, whose message holds `text`.
inline auto FailsWith(ErrorKind kind, const std::string& text = "") {
  return testing::Throws<Error>(testing::AllOf(testing::Property(&Error::kind, kind),
                                               testing::Property(&Error::message, testing::HasSubstr(text))));
}

}  // namespace lakebed::test
