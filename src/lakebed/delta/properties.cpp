#include "lakebed/delta/properties.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <sstream>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/protocol.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

using duckdb::StringUtil;

enum class PropertyKind : uint8_t { kFlag, kNumber, kSize, kDuration, kWord, kText };

struct PropertyRule {
  std::string_view key;
  PropertyKind kind;
  int64_t least = 0;
  int64_t most = std::numeric_limits<int32_t>::max();
  // For `kWord`: the choices, in lower case.
  std::string_view words = {};
};

constexpr PropertyRule OneOf(std::string_view key, std::string_view words) {
  return {.key = key, .kind = PropertyKind::kWord, .words = words};
}

constexpr auto kPropertyRules = std::to_array<PropertyRule>({
    {kAppendOnly, PropertyKind::kFlag},
    {kChangeFeed, PropertyKind::kFlag},
    {kCheckpointInterval, PropertyKind::kNumber, 1},
    OneOf(kCheckpointPolicy, "classic, v2"),
    OneOf(kCodec, "uncompressed, none, snappy, gzip, lz4_raw, zstd"),
    {kCommitTimestamps, PropertyKind::kFlag},
    {kCommitTimestampsFromTime, PropertyKind::kText},
    {kCommitTimestampsFromVersion, PropertyKind::kText},
    {kDeletionVectors, PropertyKind::kFlag},
    {kFileRetention, PropertyKind::kDuration},
    {kIndexedColumns, PropertyKind::kNumber, -1},
    {kLogCleanup, PropertyKind::kFlag},
    {kLogRetention, PropertyKind::kDuration},
    OneOf(kMappingMode, "none, name, id"),
    {kMaxColumnId, PropertyKind::kText},
    {kMinReaderVersion, PropertyKind::kNumber, 1, 3},
    {kMinWriterVersion, PropertyKind::kNumber, 1, 7},
    {kRowIdColumnName, PropertyKind::kText},
    {kRowTracking, PropertyKind::kFlag},
    {kRowVersionColumnName, PropertyKind::kText},
    {kStatsAsJson, PropertyKind::kFlag},
    {kStatsColumns, PropertyKind::kText},
    {kStringPrefixLength, PropertyKind::kNumber, 1},
    {kTargetFileSize, PropertyKind::kSize},
    {kTransactionRetention, PropertyKind::kDuration},
    {kTypeWidening, PropertyKind::kFlag},
    // These tune other engines, and change nothing that a reader sees.
    {"delta.autoOptimize", PropertyKind::kFlag},
    {"delta.autoOptimize.autoCompact", PropertyKind::kText},
    {"delta.autoOptimize.optimizeWrite", PropertyKind::kFlag},
    {"delta.checkpoint.writeStatsAsStruct", PropertyKind::kFlag},
    {"delta.checkpointRetentionDuration", PropertyKind::kDuration},
    OneOf("delta.isolationLevel", "serializable"),
    OneOf("delta.parquet.format.version", "1.0.0, 2.12.0"),
    {"delta.randomizeFilePrefixes", PropertyKind::kFlag},
    {"delta.randomPrefixLength", PropertyKind::kNumber, 1},
    {"delta.tuneFileSizesForRewrites", PropertyKind::kFlag},
});

std::optional<double> MillisPer(std::string unit) {
  static const std::map<std::string, double> kUnits = {{"microsecond", 1e-3}, {"millisecond", 1}, {"second", 1e3},
                                                       {"minute", 6e4},       {"hour", 36e5},     {"day", 864e5},
                                                       {"week", 6048e5}};
  if (unit.ends_with('s')) unit.pop_back();
  const auto found = kUnits.find(unit);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

// What the value should have been; empty when it is fine.
std::string UnmetExpectation(const PropertyRule& rule, const Properties& properties) {
  const std::string key(rule.key);
  switch (rule.kind) {
    case PropertyKind::kFlag:
      return FlagProperty(properties, key) ? "" : "true or false";
    case PropertyKind::kNumber: {
      const std::optional<int64_t> number = NumberProperty(properties, key);
      return number >= rule.least && number <= rule.most ? "" : Concat("a number from ", rule.least, " to ", rule.most);
    }
    case PropertyKind::kSize:
      return SizeProperty(properties, key) ? "" : "a size such as '128mb'";
    case PropertyKind::kDuration:
      return DurationProperty(properties, key) ? "" : "a time such as 'interval 30 days', without months or years";
    case PropertyKind::kWord: {
      const auto words = StringUtil::Split(std::string(rule.words), ", ");
      return std::ranges::count(words, WordProperty(properties, key)) > 0 ? "" : Concat("one of ", rule.words);
    }
    case PropertyKind::kText:
      break;
  }
  return "";
}

std::pair<std::string, std::string> CheckedFeatureProperty(const std::string& key, const std::string& value) {
  const std::string name = key.substr(kFeaturePrefix.size());
  const std::string_view feature = KnownFeature(name);
  if (feature.empty()) throw Error(ErrorKind::kUnsupported, "Lakebed lacks the Delta table feature ", name, ".");
  if (!StringUtil::CIEquals(value, "supported") && !StringUtil::CIEquals(value, "enabled")) {
    throw Error(ErrorKind::kInvalidInput, "The property ", key, " can only be set to 'supported'.");
  }
  return {Concat(kFeaturePrefix, feature), "supported"};
}

std::pair<std::string, std::string> CheckedDeltaProperty(const std::string& key, const std::string& value) {
  const std::string lower = StringUtil::Lower(key);
  if (lower.starts_with(kFeaturePrefix)) return CheckedFeatureProperty(key, value);
  if (lower.starts_with(kConstraintPrefix)) {
    throw Error(ErrorKind::kInvalidInput, key, " cannot be set as a property. Use ALTER TABLE ... ADD CONSTRAINT.");
  }
  const auto rule = std::ranges::find_if(
      kPropertyRules, [&](const PropertyRule& known) { return StringUtil::CIEquals(std::string(known.key), key); });
  if (rule == kPropertyRules.end()) {
    throw Error(ErrorKind::kInvalidInput, "Lakebed knows no Delta property ", key,
                ". Check its spelling, or give a property of your own a name that does not start with \"delta.\".");
  }
  std::pair<std::string, std::string> checked(rule->key, value);
  if (const std::string expected = UnmetExpectation(*rule, {checked}); !expected.empty()) {
    throw Error(ErrorKind::kInvalidInput, "The property ", rule->key, " must be ", expected, ", not '", value, "'.");
  }
  // Other engines compare these as they are.
  if (rule->kind == PropertyKind::kFlag || rule->key == kMappingMode || rule->key == kCheckpointPolicy) {
    checked.second = StringUtil::Lower(value);
  }
  return checked;
}

}  // namespace

std::string WordProperty(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : StringUtil::Lower(found->second);
}

std::optional<bool> FlagProperty(const Properties& properties, const std::string& key) {
  const std::string word = WordProperty(properties, key);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

std::optional<int64_t> NumberProperty(const Properties& properties, const std::string& key) {
  return ParseNumber<int64_t>(WordProperty(properties, key));
}

std::optional<int64_t> SizeProperty(const Properties& properties, const std::string& key) {
  std::string word = WordProperty(properties, key);
  if (word.ends_with('b')) word.pop_back();
  const size_t power = word.empty() ? 0 : std::string_view("kmgt").find(word.back()) + 1;
  if (power > 0) word.pop_back();
  const std::optional<int64_t> number = ParseNumber<int64_t>(word);
  if (number <= 0 || number > std::numeric_limits<int64_t>::max() >> (10 * power)) return std::nullopt;
  return *number << (10 * power);
}

std::optional<Millis> DurationProperty(const Properties& properties, const std::string& key) {
  constexpr double kLongest = 1e17;
  std::istringstream words(WordProperty(properties, key));
  std::optional<double> total;
  for (std::string word, unit; words >> word;) {
    if (word == "interval" && !total) continue;
    const std::optional<double> count = ParseNumber<double>(word);
    const std::optional<double> millis = words >> unit ? MillisPer(unit) : std::nullopt;
    if (!count || !millis || !std::isfinite(*count) || *count < 0) return std::nullopt;
    total = total.value_or(0) + *count * *millis;
  }
  return total ? std::optional(static_cast<Millis>(std::min(*total, kLongest))) : std::nullopt;
}

void CopyProperty(const Properties& from, const std::string& key, Properties& to) {
  if (const auto found = from.find(key); found != from.end()) {
    to[key] = found->second;
  } else {
    to.erase(key);
  }
}

std::vector<std::vector<std::string>> ParseColumnList(std::string_view text) {
  std::vector<std::vector<std::string>> columns{{""}};
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.substr(i, 2) == "``") {
      columns.back().back() += text[i++];
    } else if (text[i] == '`') {
      quoted = !quoted;
    } else if (!quoted && text[i] == ',') {
      columns.push_back({""});
    } else if (!quoted && text[i] == '.') {
      columns.back().emplace_back();
    } else if (quoted || !StringUtil::CharacterIsSpace(text[i])) {
      columns.back().back() += text[i];
    }
  }
  std::erase(columns, std::vector<std::string>{""});
  return columns;
}

Properties CheckedProperties(const Properties& proposed, const Properties& current) {
  Properties kept;
  Properties changed;
  for (const auto& [key, value] : proposed) {
    const auto before = current.find(key);
    const bool is_unchanged = before != current.end() && before->second == value;
    // Whoever sets one counts on it to keep their history, so it must not be stored without effect.
    if (!is_unchanged && StringUtil::CIStartsWith(key, "history.expire.")) {
      throw Error(ErrorKind::kInvalidInput, "Property '", key,
                  "' would not keep a Delta table's history. Set 'delta.deletedFileRetentionDuration' instead.");
    }
    if (is_unchanged || !StringUtil::Lower(key).starts_with("delta.")) {
      kept.emplace(key, value);
    } else {
      changed.insert(CheckedDeltaProperty(key, value));
    }
  }
  changed.merge(kept);
  return changed;
}

}  // namespace lakebed::delta
