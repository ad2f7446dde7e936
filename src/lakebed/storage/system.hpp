#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

// The real threads and randomness behind `Runtime`, for the stores, which lie beneath it.
namespace lakebed {

// See `Runtime::ParallelFor`. No thread outlives the call, so the process may fork between calls.
void RunInParallel(size_t count, const std::function<void(size_t)>& work, bool waits);

// From the kernel each time, so that forked processes never repeat each other.
uint64_t SystemRandom();

}  // namespace lakebed
