"""Shows that the simulator can fail: takes each safety rule out of a copy of the source, and expects it to notice."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.workspace import ROOT

SCHEDULES = 20_000


@dataclass(frozen=True)
class Mutation:
    rule: str
    file: str
    old: str
    new: str

    def path(self, root: Path = ROOT) -> Path:
        return root / "src" / "lakebed" / "table" / self.file


def _off(rule: str, file: str, condition: str) -> Mutation:
    """Makes the `if` whose condition starts so never hold."""
    return Mutation(rule, file, f"if ({condition}", f"if (false && {condition}")


MUTATIONS = [
    _off("rows that were read", "conflicts.cpp", "rows && (!matches_any"),
    _off("each commit in between", "conflicts.cpp", "!objection && record.changes_rows"),
    _off("a row deleted twice", "conflicts.cpp", "!(deletion->second.rows &"),
    _off("a removed file was changed", "conflicts.cpp", "draft_.removed.contains(path)"),
    Mutation("deletion vectors are merged", "conflicts.cpp", "      MoveDeletions(changes);\n", ""),
    _off("two changes of definition", "conflicts.cpp", "draft_.alters) return"),
    _off("their new constraint", "conflicts.cpp", "!objection && draft_.has_added_rows"),
    _off("our new constraint", "transaction.cpp", "state_->base && NewRowRule"),
    _off("append-only", "metadata_changes.cpp", "after.append_only"),
    _off("identity values", "conflicts.cpp", "ours.contains(column)"),
    Mutation("identity marks are merged", "conflicts.cpp", "    MoveMetadata();\n", ""),
    _off("a restore follows its base", "conflicts.cpp", "draft_.restored && ("),
    Mutation("a replace reads every row", "transaction.cpp", "RecordRead({});", ""),
    Mutation("repeated batches", "commit.cpp", "is_repeat_ = head &&", "is_repeat_ = false &&"),
    Mutation("data files are synced", "commit.cpp", "committer.SyncData();", ""),
    Mutation("the format's files are synced", "commit.cpp", "part_.files.Sync(prepared_->written);", ""),
    _off("a commit in doubt is synced", "publish.cpp", "IsByPath()) runtime_.storage().Sync"),
    Mutation("a commit in doubt keeps its files", "commit.cpp", "!= Outcome::kLost ||", "== Outcome::kPublished &&"),
    _off("a writer looks for its own commit", "publish.cpp", "outcome != Outcome::kUnknown"),
    Mutation("holes in the log", "publish.cpp", "return !IsByPath() || !first_.base ||", "return true ||"),
    Mutation(
        "a clean-up obeys leases", "sweep_plan.cpp", "policy) && need.last < leases.floor;\n  };", "policy);\n  };"
    ),
    Mutation("leases are read again", "sweep.cpp", "leases_.Add(RevokeLapsedLeases(", "(RevokeLapsedLeases("),
    Mutation("the table is read again", "sweep.cpp", "{ doomed.erase(path); }", "{}"),
    _off("a lapsed lease is fenced", "sweep.cpp", "needs_fence"),
    Mutation("a writer checks its lease", "commit.cpp", "committer->CheckLease();", "{}"),
    Mutation("an unknown commit keeps its lease", "commit.cpp", "committer->AbandonLease();", "{}"),
]


def survivors(rules: list[str]) -> list[str]:
    """The rules, among those named or else all, without which the simulator still passes."""
    survived = []
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(ROOT, Path(folder) / "copy", ignore=shutil.ignore_patterns("build", ".git")))
        for mutation in MUTATIONS:
            if rules and mutation.rule not in rules:
                continue
            original = mutation.path().read_text()
            mutation.path(copy).write_text(original.replace(mutation.old, mutation.new))
            seed = _first_failing_seed(copy)
            mutation.path(copy).write_text(original)
            print(f"{mutation.rule:36}{'NOT NOTICED' if seed is None else f'noticed at seed {seed}'}", flush=True)
            if seed is None:
                survived.append(mutation.rule)
    return survived


def _first_failing_seed(checkout: Path) -> str | None:
    command = [str(checkout / "dev"), "test-cpp", "Simulator.Finds*", "--gtest_fail_fast"]
    environment = {**os.environ, "LAKEBED_SCHEDULES": str(SCHEDULES)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if seed := re.search(r"LAKEBED_SEED=(\d+)", result.stdout):
        return seed[1]
    if result.returncode != 0:
        raise SystemExit(f"The simulator did not run:\n{result.stdout}{result.stderr}")
    return None
