#pragma once

#include <string>

#include "lakebed/storage/storage.hpp"

// For a format whose log does not say which versions a clean-up has given up: the oldest that it has not. Each value
// is the name of an empty file, so that two clean-ups at once cannot lower it.
namespace lakebed {

std::string HorizonFolder(const std::string& table_root);

// 0 when there is none.
Version ReadHorizon(Storage& storage, const std::string& table_root, const std::string& table_id);
// Durably.
void RaiseHorizon(Storage& storage, const std::string& table_root, const std::string& table_id, Version horizon);
void DeleteHorizon(Storage& storage, const std::string& table_root, const std::string& table_id);

}  // namespace lakebed
