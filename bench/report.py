"""Turns the timings into ratios, a Markdown table and a chart."""

import math
import statistics
from dataclasses import dataclass
from html import escape

from bench.measure import Timing
from bench.rows import AT_FLOOR

FLOOR_TOLERANCE = 1.1
COLOURS = {"delta": "#1f77b4", "iceberg": "#e08214"}


@dataclass
class Outcome:
    """One row on one format."""

    name: str
    fmt: str
    goal: float
    timings: list[Timing]

    def best(self, role: str) -> Timing | None:
        candidates = [timing for timing in self.timings if timing.contender.role == role]
        return min(candidates, key=lambda timing: timing.milliseconds, default=None)

    @property
    def ours(self) -> Timing:
        return self.timings[0]

    def ratio(self, role: str) -> float | None:
        """How many times faster than the best in that role."""
        other = self.best(role)
        return other.milliseconds / self.ours.milliseconds if other else None

    @property
    def is_met(self) -> bool:
        if self.goal == AT_FLOOR:
            return (self.ratio("floor") or 0) * FLOOR_TOLERANCE >= 1
        return (self.ratio("peer") or 0) >= self.goal


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def table(outcomes: list[Outcome]) -> str:
    lines = [
        "| Row | Format | ms | Best peer, ms | Times faster | Goal | Floor, ms | Peak MB: ours, leanest peer | Notes |",
        "|---|---|--:|---|--:|---|--:|--:|---|",
    ]
    for outcome in outcomes:
        peer, floor = outcome.best("peer"), outcome.best("floor")
        peaks = [timing.megabytes for timing in outcome.timings if timing.contender.role == "peer" and timing.megabytes]
        cells = [
            outcome.name,
            outcome.fmt.capitalize(),
            number(outcome.ours.milliseconds),
            f"{peer.contender.name} {number(peer.milliseconds)}" if peer else "",
            number(outcome.ratio("peer")),
            ("floor" if outcome.goal == AT_FLOOR else f"{outcome.goal:g}")
            + (" met" if outcome.is_met else " **missed**"),
            f"{number(floor.milliseconds)} ({number(outcome.ratio('floor'))}x)" if floor else "",
            ", ".join(filter(None, [number(outcome.ours.megabytes), number(min(peaks, default=None))])),
            _notes(outcome, peer),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    ratios = [ratio for outcome in outcomes if (ratio := outcome.ratio("peer"))]
    mean = f"Geometric mean: {statistics.geometric_mean(ratios):.1f} times the best peer. " if ratios else ""
    return "\n".join([*lines, "", f"{mean}Goals met: {sum(each.is_met for each in outcomes)} of {len(outcomes)}."])


def _notes(outcome: Outcome, peer: Timing | None) -> str:
    notes = []
    if rewriting := outcome.best("beside"):
        notes.append(f"copy-on-write {number(rewriting.milliseconds)} ms")
    if peer and outcome.name.startswith("Load"):
        notes.append(f"on disk {number(outcome.ours.disk_megabytes)} MB, peer {number(peer.disk_megabytes)}")
    if peer and peer.requests is not None:
        notes.append(f"{outcome.ours.requests} requests, peer {peer.requests}")
    if peer and peer.failed_appends:
        notes.append(f"{peer.failed_appends} of the peer's appends failed")
    return "; ".join(notes)


def chart(outcomes: list[Outcome]) -> str:
    """An SVG with a bar for each ratio to the best peer, on a logarithmic scale."""
    ratios = [(outcome, ratio) for outcome in outcomes if (ratio := outcome.ratio("peer"))]
    names = list(dict.fromkeys(outcome.name for outcome, _ in ratios))
    top, step, width = 52, 26, 860
    bottom = top + step * len(names)

    def x(ratio: float) -> float:
        return round(360 + 160 * math.log10(min(max(ratio, 0.4), 600)), 1)

    parts = [f'<rect width="{width}" height="{bottom + 10}" fill="white"/>']
    parts.append('<text x="12" y="20" font-weight="bold">Times faster than the best peer</text>')
    for index, (fmt, colour) in enumerate(COLOURS.items()):
        parts.append(
            f'<text x="{720 + index * 50}" y="20" font-weight="bold" fill="{colour}">{fmt.capitalize()}</text>'
        )
    for tick in (1, 2, 5, 10, 20, 50, 100, 200):
        parts.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(tick)}" y="{top - 8}" text-anchor="middle">{tick}</text>')
    for index, name in enumerate(names):
        parts.append(f'<text x="12" y="{top + index * step + 15}">{escape(name)}</text>')
    for outcome, ratio in ratios:
        y = top + names.index(outcome.name) * step + list(COLOURS).index(outcome.fmt) * 11 + 5
        parts.append(f'<path d="M{x(1)} {y}H{x(ratio)}" stroke="{COLOURS[outcome.fmt]}" stroke-width="10"/>')
        parts.append(f'<text x="{x(max(ratio, 1)) + 4:.1f}" y="{y + 4}" font-size="10">{number(ratio)}</text>')
    size = f'viewBox="0 0 {width} {bottom + 10}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
