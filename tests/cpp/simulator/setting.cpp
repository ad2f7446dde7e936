#include "simulator/setting.hpp"

#include <array>

#include "support/toy_engine.hpp"

namespace lakebed::test {
namespace {

// Checkpoints and version 2 delete files are real Parquet, which costs more than all the rest, so they are rarer.
void ChooseForDelta(Setting& setting, Dice dice) {
  Properties& properties = setting.metadata.properties;
  if (dice.Percent(20)) properties["delta.enableDeletionVectors"] = "false";
  if (dice.Percent(20)) properties["delta.enableInCommitTimestamps"] = "false";
  if (dice.Percent(15)) properties["delta.columnMapping.mode"] = "name";
  if (dice.Percent(3)) properties["delta.checkpointInterval"] = "3";
  if (dice.Percent(30)) setting.metadata.schema.fields[2].identity = Identity{.allow_explicit_insert = true};
}

void ChooseForIceberg(Setting& setting, Dice dice) {
  Properties& properties = setting.metadata.properties;
  if (dice.Percent(20)) {
    properties["write.delete.mode"] = "copy-on-write";
    properties["format-version"] = dice.Percent(30) ? "1" : "2";
  } else {
    properties["format-version"] = dice.Percent(4) ? "2" : "3";
  }
  if (dice.Percent(30)) properties["commit.manifest.min-count-to-merge"] = "2";
  setting.has_catalog = dice.Percent(25);
  setting.forgets_quickly = dice.Percent(25);
  if (setting.forgets_quickly) properties["write.metadata.previous-versions-max"] = dice.Percent(50) ? "1" : "2";
}

void ChooseCleanUp(Setting& setting, Dice dice) {
  Properties& properties = setting.metadata.properties;
  setting.cleans = true;
  setting.keeps_no_files = dice.Percent(40);
  setting.keeps_no_log = setting.is_delta() && dice.Percent(10);
  if (setting.keeps_no_files && setting.is_delta())
    properties["delta.deletedFileRetentionDuration"] = "interval 0 hours";
  if (setting.keeps_no_files && !setting.is_delta()) properties["history.expire.max-snapshot-age-ms"] = "0";
  if (setting.keeps_no_log) {
    properties["delta.logRetentionDuration"] = "interval 0 hours";
    properties["delta.checkpointInterval"] = "2";
  }
  setting.pause_permille = std::array{0, 3, 15}[dice.Below(3)];
  setting.transactions_each += 1;
}

void ChooseFaults(Setting& setting, Dice dice) {
  for (const Fault fault :
       {Fault::kRefused, Fault::kReplyLost, Fault::kRequestLost, Fault::kLate, Fault::kSentTwice, Fault::kNotSynced}) {
    if (dice.Percent(50) && !(fault == Fault::kNotSynced && setting.has_catalog)) setting.faults.push_back(fault);
  }
  setting.publish_fault_percent = std::array{10, 30, 70}[dice.Below(3)];
  setting.fault_permille = std::array{0, 10, 50}[dice.Below(3)];
  setting.kill_permille = dice.Percent(30) ? 10 : 0;
  setting.power_cut_permille = dice.Percent(40) ? 10 : 0;
}

}  // namespace

Setting Setting::Choose(const std::string& format, Dice dice) {
  Setting setting{.format = format, .metadata = ToyMetadata({}, /*partitioned_by_key=*/dice.Percent(20))};
  setting.is_delta() ? ChooseForDelta(setting, dice) : ChooseForIceberg(setting, dice);
  setting.starts_with_table = dice.Percent(92);
  setting.is_remote = dice.Percent(40);
  setting.takes_turns = !setting.is_remote && dice.Percent(50);
  setting.processes = 2 + dice.Below(3);
  setting.transactions_each = 1 + dice.Below(3);
  setting.keys = std::array{3, 6, 12}[dice.Below(3)];
  setting.switch_percent = std::array{5, 20, 60}[dice.Below(3)];
  if (dice.Percent(60)) ChooseFaults(setting, dice);
  if (dice.Percent(50)) ChooseCleanUp(setting, dice);
  return setting;
}

std::ostream& operator<<(std::ostream& out, const Setting& setting) {
  out << setting.format << (setting.has_catalog ? ", in a catalog" : "") << (setting.is_remote ? ", remote" : "")
      << (setting.takes_turns ? ", with turns" : "") << (setting.metadata.spec.fields.empty() ? "" : ", partitioned");
  for (const auto& [name, value] : setting.metadata.properties) out << ", " << name << " = " << value;
  return out;
}

}  // namespace lakebed::test
