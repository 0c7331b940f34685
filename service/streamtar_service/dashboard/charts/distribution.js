// A goal's distribution over all events, beside its distribution under a treatment.

import { h, s } from "../dom.js";
import { percent } from "../format.js";
import { bar } from "./marks.js";
import { scaleOf } from "./scale.js";

const [TOP, FLOOR] = [16, 128];
const LABELS = 5;

/** Ranges of a number stand as columns. Classes have names of any length, so they are rows. */
export function distribution(goal, bins, before, after, tone) {
  return (goal.isShare ? rows : columns)(bins, before, after, tone);
}

function rows(bins, before, after, tone) {
  const scale = scaleOf([0, 1], { margin: 0 });
  const row = (share, kind) => [bar(scale, 0, share, kind), h("span.figure", percent(share))];
  return h(
    "div.pairs",
    bins.map((bin, at) => h("div.pair", h("bdi.value", bin), row(before[at], "level"), row(after[at], tone))),
  );
}

function columns(bins, before, after, tone) {
  const tallest = Math.max(...before, ...after);
  const [width, y] = [100 / bins.length, (share) => FLOOR - ((FLOOR - TOP) * share) / tallest];
  const column = (kind, at, share) =>
    s(`rect.fill.${kind}`, {
      x: `${at * width}%`,
      width: `${0.42 * width}%`,
      y: y(share),
      height: FLOOR - y(share),
      rx: 1.5,
    });
  const pair = (bin, at) =>
    s(
      "g.bin",
      s("title", `${bin}: ${percent(after[at])} with it, ${percent(before[at])} at baseline`),
      s("rect.target", { x: `${at * width}%`, width: `${width}%`, height: FLOOR }),
      column("level", at + 0.07, before[at]),
      column(tone, at + 0.51, after[at]),
    );
  const peak = (shares) => bins[shares.indexOf(Math.max(...shares))];
  return s(
    "svg.columns",
    { role: "img", "aria-label": `Most common: ${peak(after)} with it, ${peak(before)} at baseline` },
    s("line.grid", { x1: 0, x2: "100%", y1: TOP, y2: TOP }),
    s("text.tick", { x: "100%", y: TOP - 5, "text-anchor": "end" }, `${percent(tallest)} of events`),
    bins.map(pair),
    s("line.origin", { x1: 0, x2: "100%", y1: FLOOR, y2: FLOOR }),
    edges(bins).map(([at, text]) =>
      s("text.tick", { x: `${at * width}%`, y: FLOOR + 16, "text-anchor": "middle" }, text),
    ),
  );
}

/** Where to write which number. Bins are single values, or else "< 0", "0 to 20", ..., ">= 320". */
function edges(bins) {
  const ranged = bins[0].startsWith("<");
  const all = bins
    .map((bin, at) => (ranged ? [at, bin.replace(">= ", "").split(" ")[0]] : [at + 0.5, bin]))
    .slice(ranged ? 1 : 0);
  const room = all.some(([, text]) => text.length > 7) ? 3 : LABELS;
  const [every, zero] = [
    Math.ceil(all.length / room),
    Math.max(
      all.findIndex(([, text]) => text === "0"),
      0,
    ),
  ];
  return all.filter((_, at) => (at - zero) % every === 0).map(([at, text]) => [at, text.replace(/^-/, "−")]);
}
