// The timeline: the table's row count, above the rows that each bucket of commits added and removed.

import { massDeleteShare, operationName, rowEffect } from "./commits.js";
import { fill, h, svg } from "./dom.js";
import { axisTime, compact, counted, percent, time } from "./format.js";

const LEFT = 44;
const COUNT_TOP = 24;
const COUNT_BOTTOM = 124;
const BARS_MIDDLE = 200;
const BARS_REACH = 54;
const BOTTOM = BARS_MIDDLE + BARS_REACH;
const HEIGHT = BOTTOM + 28;
const WIDEST_BAR = 22;

const added = (bucket) => Number(bucket.rows_inserted) + Number(bucket.rows_updated);
const shareOf = (bucket) =>
  bucket.is_rolled_back !== "true" && massDeleteShare(bucket.top_deleted, bucket.top_rows_before);

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  const limits = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((factor) => Math.round(factor * unit));
  return limits.find((limit) => limit >= value);
}

/** Where things go in a chart of some width. */
class Scales {
  constructor(buckets, width) {
    this.width = width;
    this.slot = (width - LEFT) / buckets.length;
    this.mostRows = roundUp(Math.max(2, ...buckets.map((bucket) => Number(bucket.row_count))));
    this.mostChanged = roundUp(Math.max(...buckets.map((bucket) => Math.max(added(bucket), bucket.rows_deleted))));
  }

  left = (index) => LEFT + index * this.slot;
  middle = (index) => this.left(index + 0.5);
  countY = (rows) => COUNT_BOTTOM - (rows / this.mostRows) * (COUNT_BOTTOM - COUNT_TOP);
  // The root keeps everyday commits visible beside a first load.
  barLength = (rows) => (rows > 0 ? Math.max(2, Math.sqrt(rows / this.mostChanged) * BARS_REACH) : 0);
}

function axes(buckets, scales) {
  const rule = (y, label, classes = "") => [
    svg(`line.rule${classes}`, { x1: LEFT, x2: scales.width, y1: y, y2: y }),
    svg("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, label),
  ];
  const span = buckets.at(-1).until - buckets[0].since;
  const step = Math.ceil(110 / scales.slot);
  const times = buckets
    .map((bucket, index) => ({ index, label: axisTime(bucket.since, span) }))
    .filter(({ index }) => index % step === 0 && scales.left(index) < scales.width - 60)
    .filter(({ label }, position, all) => label !== all[position - 1]?.label);
  return [
    rule(COUNT_TOP, compact(scales.mostRows)),
    rule(scales.countY(scales.mostRows / 2), compact(scales.mostRows / 2)),
    rule(COUNT_BOTTOM, "0", ".base"),
    rule(BARS_MIDDLE - BARS_REACH, `+${compact(scales.mostChanged)}`),
    rule(BARS_MIDDLE, "0", ".base"),
    rule(BOTTOM, `−${compact(scales.mostChanged)}`),
    times.map(({ index, label }) => svg("text", { x: scales.left(index), y: HEIGHT - 6 }, label)),
  ];
}

function rowCounts(buckets, scales) {
  let area = "";
  let line = "";
  buckets.forEach(({ row_count }, index) => {
    if (row_count === null) return;
    const [left, right, y] = [scales.left(index), scales.left(index + 1), scales.countY(row_count)];
    area += `M${left},${COUNT_BOTTOM}V${y}H${right}V${COUNT_BOTTOM}Z`;
    line += `${buckets[index - 1]?.row_count ? "L" : "M"}${left},${y}H${right}`;
  });
  return [svg("path.count-area", { d: area }), svg("path.count-line", { d: line })];
}

function bars(bucket, index, scales) {
  const width = Math.max(1, Math.min(WIDEST_BAR, scales.slot * 0.7));
  const bar = (kind, y, height) =>
    height > 0 &&
    svg("rect", { class: kind, x: scales.middle(index) - width / 2, y, width, height, rx: Math.min(2, width / 4) });
  const up = scales.barLength(added(bucket));
  const inserted = up && (up * bucket.rows_inserted) / added(bucket);
  return svg(
    "g",
    { class: bucket.is_rolled_back === "true" && "faded" },
    bar("inserted", BARS_MIDDLE - inserted, inserted),
    bar("updated", BARS_MIDDLE - up, up - inserted),
    bar("deleted", BARS_MIDDLE, scales.barLength(bucket.rows_deleted)),
  );
}

function refFlags(buckets, refs, scales) {
  let taken = -Infinity;
  return buckets.map((bucket, index) => {
    const inside = ({ position }) => position !== null && +position >= bucket.newest && +position <= bucket.oldest;
    const names = refs.filter((ref) => ref.name !== "main" && inside(ref)).map((ref) => ref.name);
    if (names.length === 0) return null;
    const x = scales.middle(index);
    const label = names.join(", ").slice(0, 24);
    const hasRoom = x - label.length * 7 > taken;
    if (hasRoom) taken = x + 8;
    return [
      svg("line.flag", { x1: x, x2: x, y1: 6, y2: COUNT_BOTTOM }),
      hasRoom && svg("text.flag", { x: x - 5, y: 14, "text-anchor": "end" }, label),
    ];
  });
}

function tipContent(bucket) {
  const isOne = bucket.commits === "1";
  return [
    h("strong", isOne ? operationName(bucket.top_operation) : counted(bucket.commits, "commit")),
    h("span.muted", time(bucket.since), !isOne && ` to ${time(bucket.until)}`),
    rowEffect(bucket),
    bucket.row_count && h("span", `${counted(bucket.row_count, "row")} after`),
    bucket.is_rolled_back === "true" && h("span.muted", "Rolled back"),
  ];
}

/** One link for each bucket, of which Tab stops at one and the arrow keys reach the rest. */
function targets(route, buckets, scales, tip) {
  const links = buckets.map((bucket, index) => {
    const showTip = () => {
      fill(tip, tipContent(bucket));
      tip.hidden = false;
      const isLeft = scales.middle(index) < scales.width / 2;
      const left = isLeft ? scales.left(index + 1) + 8 : scales.left(index) - tip.offsetWidth - 8;
      tip.style.left = `${Math.max(0, Math.min(left, scales.width - tip.offsetWidth))}px`;
    };
    const hideTip = () => (tip.hidden = true);
    const onkeydown = (event) => links[index + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? NaN)]?.focus();
    const { since, until, commits, top_version: version } = bucket;
    const attributes = {
      href: commits === "1" ? route.to("commit", { version }) : route.with({ since, until }),
      tabindex: index === buckets.length - 1 ? 0 : -1,
      "aria-label": tipContent(bucket)
        .map((part) => part?.textContent)
        .filter(Boolean)
        .join(", "),
    };
    return svg(
      "a.target",
      { ...attributes, onpointerenter: showTip, onfocus: showTip, onpointerleave: hideTip, onblur: hideTip, onkeydown },
      svg("rect", {
        class: shareOf(bucket) && "alarm",
        x: scales.left(index),
        y: COUNT_TOP,
        width: scales.slot,
        height: BOTTOM - COUNT_TOP,
      }),
    );
  });
  return links;
}

function largestDelete(route, buckets) {
  const [bucket] = buckets.filter(shareOf).sort((one, other) => other.top_deleted - one.top_deleted);
  if (!bucket) return null;
  return h(
    "a.callout",
    { href: route.to("commit", { version: bucket.top_version }) },
    h(
      "span",
      h("strong", `${operationName(bucket.top_operation)}${bucket.top_user ? ` by ${bucket.top_user}` : ""}`),
      ` removed ${counted(bucket.top_deleted, "row")}, ${percent(shareOf(bucket))} of the table.`,
    ),
    h("span.more", "Look at this commit →"),
  );
}

export const chartLegend = () =>
  h(
    "ul.legend",
    Object.entries({ count: "Row count", inserted: "Inserted", updated: "Updated", deleted: "Deleted" }).map(
      ([kind, label]) => h("li", h("i", { class: kind }), label),
    ),
  );

export function timelineChart(route, buckets, refs) {
  const tip = h("div.tip", { hidden: true });
  const picture = svg("svg", { height: HEIGHT, role: "group", "aria-label": "Timeline of commits" });
  const frame = h("div.chart", picture, tip);
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width <= LEFT) return;
    const scales = new Scales(buckets, contentRect.width);
    fill(
      picture,
      axes(buckets, scales),
      rowCounts(buckets, scales),
      buckets.map((bucket, index) => bars(bucket, index, scales)),
      refFlags(buckets, refs, scales),
      targets(route, buckets, scales, tip),
    );
  }).observe(frame);
  return [frame, largestDelete(route, buckets)];
}
