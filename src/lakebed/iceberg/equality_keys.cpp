#include "lakebed/iceberg/equality_keys.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "duckdb/function/create_sort_key.hpp"

namespace lakebed::iceberg {

KeyColumns::KeyColumns(const std::vector<TypedField>& key, const TableState& state, const Layout& layout) {
  schema_.matching = Matching::kById;
  for (const TypedField& part : key) {
    const Schema& owner = state.LayoutOf(state.SchemaWith({part.id}, layout.schema_id)->id).metadata.schema;
    std::vector<Field>* siblings = &schema_.fields;
    std::vector<size_t>& route = routes_.emplace_back();
    for (const Field* step : owner.PathTo(part.id)) {
      const bool is_last = step->id == part.id;
      if (!is_last && step->type.id() != LogicalTypeId::STRUCT) {
        ThrowDamaged(state.path(), "an equality delete file has a key within the list or map \"", step->name, "\"");
      }
      route.push_back(std::ranges::find(*siblings, step->id, &Field::id) - siblings->begin());
      if (route.back() == siblings->size()) {
        Field& field = siblings->emplace_back(*step);
        if (!is_last) field.children.clear();
        if (!is_last && !field.initial_default.IsNull()) field.initial_default = Value();
        // Two fields from different schemas may have had the same name.
        field.name += "_" + std::to_string(field.id);
      }
      siblings = &(*siblings)[route.back()].children;
    }
    signature_ += Concat(part.id, ":", part.type.ToString(), ";");
  }
  for (Field& field : schema_.fields) field.RefreshType();
}

void KeyColumns::Encode(duckdb::DataChunk& chunk, const std::function<void(const duckdb::string_t*)>& use) const {
  chunk.Flatten();
  duckdb::DataChunk leaves;
  for (const std::vector<size_t>& route : routes_) {
    const duckdb::Vector* vector = &chunk.data[route[0]];
    for (size_t depth = 1; depth < route.size(); ++depth) {
      vector = &duckdb::StructVector::GetEntries(*vector)[route[depth]];
    }
    leaves.data.push_back(duckdb::Vector::Ref(*vector));
  }
  leaves.SetCardinalityUnsafe(chunk.size());
  const duckdb::vector<duckdb::OrderModifiers> order(
      routes_.size(), duckdb::OrderModifiers(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST));
  duckdb::Vector keys(LogicalType::BLOB, chunk.size());
  duckdb::CreateSortKeyHelpers::CreateSortKey(leaves, order, keys);
  keys.Flatten();
  use(duckdb::FlatVector::GetData<duckdb::string_t>(keys));
}

void KeyList::Add(std::string_view key) {
  bytes_ += key;
  ends_.push_back(bytes_.size());
}

std::string_view KeyList::operator[](size_t index) const {
  const size_t start = index == 0 ? 0 : ends_[index - 1];
  return {bytes_.data() + start, ends_[index] - start};
}

KeySet::KeySet(std::vector<std::shared_ptr<const KeyList>> lists) : lists_(std::move(lists)) {
  size_t count = 0;
  for (const auto& list : lists_) count += list->size();
  slots_.resize(std::bit_ceil(count + count / 2 + 1));
  for (const auto& list : lists_) {
    for (size_t index = 0; index < list->size(); ++index) {
      const std::string_view key = (*list)[index];
      const uint64_t hash = HashOf(key);
      slots_[SlotOf(key, hash)] = {key.data(), static_cast<uint32_t>(key.size()), static_cast<uint32_t>(hash >> 32)};
    }
  }
}

size_t KeySet::SlotOf(std::string_view key, uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot& slot = slots_[index];
    if (slot.data == nullptr || (slot.hash_tail == hash >> 32 && key == std::string_view(slot.data, slot.size))) {
      return index;
    }
  }
}

size_t KeySet::memory_size() const {
  size_t size = slots_.size() * sizeof(Slot);
  for (const auto& list : lists_) size += list->memory_size();
  return size;
}

}  // namespace lakebed::iceberg
