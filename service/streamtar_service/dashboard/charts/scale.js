// Scales give positions in percent, so that a chart fills any width while its text keeps its size.

/** A linear scale that holds these values, with round ticks inside it. */
export function scaleOf(values, { margin = 0.06, ticks = 4 } = {}) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = most > least ? (most - least) * margin : Math.abs(most) / 10 || 1;
  const [low, high] = [least - room, most + room];
  const place = (value) => (100 * (value - low)) / (high - low);
  const clamp = (value) => Math.min(Math.max(value, low), high);
  return { place, clamp, at: (value) => `${place(value).toFixed(2)}%`, ticks: ticksIn(low, high, ticks) };
}

function ticksIn(low, high, about) {
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.75 * rough);
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, 4 * about);
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(14)));
}

/** The `x` and `width` of a bar between two values. */
export function span(scale, from, to) {
  return { x: scale.at(Math.min(from, to)), width: `${Math.abs(scale.place(to) - scale.place(from)).toFixed(2)}%` };
}

/** The `text-anchor` that keeps a label near an edge inside the chart. */
export const anchorAt = (place, edge = 6) => (place < edge ? "start" : place > 100 - edge ? "end" : "middle");
