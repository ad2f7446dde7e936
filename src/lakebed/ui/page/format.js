// Words for the server's values, which are all text. Counts go through BigInt, so that they stay exact.

const LOCALE = "en";
const dateTime = (options) => new Intl.DateTimeFormat(LOCALE, { hourCycle: "h23", ...options });
const DAY = { weekday: "short", month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
const THIS_YEAR = dateTime({ ...DAY, ...CLOCK });
const OTHER_YEAR = dateTime({ ...DAY, ...CLOCK, year: "numeric" });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat(LOCALE, { style: "percent", maximumSignificantDigits: 2 });
const DAY_MS = 86_400_000;
// By the longest span, in days, that each suits.
const AXIS_TIMES = [
  [0.5, dateTime(CLOCK)],
  [6, dateTime({ weekday: "short", hour: "2-digit", minute: "2-digit" })],
  [300, dateTime({ month: "short", day: "numeric" })],
  [Infinity, dateTime({ month: "short", year: "numeric" })],
];

export const count = (value) => (value === null ? "–" : BigInt(value).toLocaleString(LOCALE));

/** `1 row`, `2 rows` */
export const counted = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

export const compact = (value) => COMPACT.format(value);

/** Never rounds up to the whole. */
export const percent = (share) => PERCENT.format(share < 1 ? Math.min(share, 0.99) : share);

export function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const power = Math.floor((String(value).length - 1) / 3);
  return `${Number((Number(value) / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

export const duration = (hours) =>
  hours >= 48 && hours % 24 === 0 ? counted(hours / 24, "day") : counted(hours, "hour");

/** From milliseconds since 1970, in the browser's zone. */
export function time(millis) {
  const date = new Date(Number(millis));
  if (Number.isNaN(date.getTime())) return String(millis);
  return (date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(date);
}

/** As much of a time as tells it from others within `span` milliseconds. */
export const axisTime = (millis, span) => AXIS_TIMES.find(([days]) => span < days * DAY_MS)[1].format(Number(millis));

/** For an input of type datetime-local. */
export function inputTime(millis) {
  const date = new Date(Number(millis));
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
