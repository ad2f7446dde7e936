#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include "lakebed/model/error.hpp"

namespace lakebed::fuzz {

inline const std::string kPath = "/table/fuzzed-file";

inline std::string_view TextOf(const uint8_t* data, size_t size) { return {reinterpret_cast<const char*>(data), size}; }

inline void Require(bool condition, std::string_view failure) {
  if (condition) return;
  std::cerr << failure << '\n';
  std::abort();
}

// Returns whether the input was accepted. The only other way out is an `Error` that names the file.
template <typename Parse>
bool Accepts(const Parse& parse, std::string_view name = kPath) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    Require(error.message().find(name) != std::string::npos, "The error does not name the file: " + error.message());
    return false;
  }
}

}  // namespace lakebed::fuzz
