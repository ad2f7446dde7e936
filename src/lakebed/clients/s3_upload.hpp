#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "lakebed/clients/s3_bucket.hpp"

// The ways to write an object. See `Storage` for what each promises.
namespace lakebed {

void PutS3Object(const S3Object& object, std::string_view bytes);
// Uploads a large file in parts while it is still being written. Calls `locate` for each part, since a catalog's
// keys may expire meanwhile.
std::unique_ptr<OutputFile> CreateS3Object(std::function<S3Object()> locate);
// Throws kUnsupported on a store that ignores the condition.
Outcome CreateS3ObjectIfAbsent(const S3Object& object, std::string_view bytes);

}  // namespace lakebed
