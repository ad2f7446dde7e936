#pragma once

namespace lakebed {

// The same as in pyproject.toml.
inline constexpr const char* kRelease = "0.1.0";

}  // namespace lakebed
