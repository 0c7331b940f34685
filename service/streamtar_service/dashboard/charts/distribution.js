// A goal's distribution over all events, beside its distribution under a treatment.

import { h, s } from "../dom.js";
import { percent } from "../format.js";
import { disclosure, table } from "../pages/parts.js";
import { bar } from "./marks.js";
import { anchorAt, scaleOf } from "./scale.js";

const [TOP, FLOOR] = [16, 128];
const LABELS = 5;
const END_ROOM = 0.18; // of the width, for the label of an open bin

/** Ranges of a number stand as columns. Classes have names of any length, so they are rows. */
export function distribution(goal, bins, before, after, tone) {
  if (goal.isShare)
    return rows(goal.best === null ? bins.map((bin) => (bin === "0" ? "no" : "yes")) : bins, before, after, tone);
  const figures = bins.map((bin, at) => [[bin], [percent(before[at]), percent(after[at])]]);
  return [
    columns(bins, before, after, tone),
    disclosure("As a table", table(["range"], ["baseline", "with it"], figures)),
  ];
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
    labels(bins).map(([place, text]) =>
      s(
        "text.tick",
        { x: `${100 * place}%`, y: FLOOR + 16, "text-anchor": anchorAt(100 * place, 1) },
        text.replace(/(^| )-/, "$1−"),
      ),
    ),
  );
}

/** What to write where, from 0 to 1. Bins are single values, or else "< 0", "0 to 20", ..., ">= 320". */
function labels(bins) {
  const room = bins.some((bin) => bin.split(" ")[0].length > 7) ? 2 : LABELS;
  const spaced = (all) => {
    const zero = Math.max(
      all.findIndex(([, text]) => text === "0"),
      0,
    );
    return all.filter((_, at) => (at - zero) % Math.ceil(bins.length / room) === 0);
  };
  if (!bins[0].startsWith("<")) return spaced(bins.map((bin, at) => [(at + 0.5) / bins.length, bin]));
  const edges = spaced(bins.map((bin, at) => [at / bins.length, bin.split(" ")[0]]));
  return [
    [0, bins[0]],
    ...edges.filter(([place]) => place > END_ROOM && place < 1 - END_ROOM),
    [1, bins.at(-1).replace(">=", "≥")],
  ];
}
