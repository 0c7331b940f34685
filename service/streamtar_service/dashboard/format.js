// Numbers and times as text. Numbers are spelled as in the API's conditions, whatever the browser's language.

const formats = new Map();

function spell(value, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat("en", { signDisplay: "negative", ...options }));
  return formats.get(key).format(value).replace("-", "−");
}

export const count = (value) => spell(value, { maximumFractionDigits: 0 });
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const compact = (value) => spell(value, { notation: "compact", maximumSignificantDigits: 4 });
export const megabytes = (bytes) => `${spell(bytes / 1e6, { maximumSignificantDigits: 2 })} MB`;
export const multiple = (ratio) => spell(ratio, { maximumSignificantDigits: ratio < 1.1 ? 3 : 2 });

/** One value of an event. A whole number may be a code, so it keeps its digits as they are. */
export const cell = (value) =>
  typeof value === "number" && (value < 0 || !Number.isInteger(value))
    ? spell(value, { maximumSignificantDigits: 5 })
    : String(value);

/** A share, never rounded to none or all. */
export function percent(share) {
  const sizes = [share, 1 - share].map((side) => Number((100 * side).toPrecision(2)));
  return `${fixed(100 * share, decimalsFor(sizes))}%`;
}

/** The decimals that show two digits of the smallest of these sizes. */
function decimalsFor(sizes) {
  const smallest = Math.min(...sizes.map(Math.abs).filter((size) => size > 1e-13));
  return Math.max(0, 1 - Math.floor(Math.log10(smallest)));
}

function fixed(value, decimals, signDisplay = "negative") {
  if (value && (Math.abs(value) >= 1e12 || (decimals > 6 && Math.abs(value) < 1e-4))) {
    return spell(value, { notation: "scientific", maximumSignificantDigits: 3, signDisplay }).toLowerCase();
  }
  return spell(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay });
}

/** How to write a goal's means, with enough decimals to tell apart those in each list. */
export function figuresFor(goal, ...lists) {
  const factor = goal.isShare ? 100 : 1;
  const sizes = lists.flatMap((means) => {
    const [low, high] = [Math.min(...means), Math.max(...means)].map((mean) => mean * factor);
    return [(high - low) / 5 || high / 10, Math.max(-low, high), goal.isShare ? 100 - low : 0];
  });
  const decimals = decimalsFor(sizes);
  return {
    mean: (value) => fixed(value * factor, decimals) + (goal.isShare ? "%" : ""),
    change: (value) => fixed(value * factor, decimals, "exceptZero") + (goal.isShare ? " pts" : ""),
  };
}

export function figuresForOutcomes(goal, ...outcomes) {
  return figuresFor(goal, ...outcomes.map(({ baseline, interval }) => [baseline, ...interval]));
}

export function tick(goal, value) {
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size && size < 1e-4) ? "scientific" : size >= 1e4 ? "compact" : "standard";
  return spell(value, { maximumSignificantDigits: 12, ...(goal.isShare ? { style: "percent" } : { notation }) });
}

const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const moment = (time) => CLOCK.format(new Date(time));

/** A stretch between two times, or two counts of events. Its end may be open. */
export function stretchInWords(start, end) {
  if (!isNaN(start)) return `events ${count(Number(start) + 1)} to ${count(end)}`;
  return end ? period(start, end) : `since ${moment(start)}`;
}

export const period = (start, end) => CLOCK.formatRange(new Date(start), new Date(end));
