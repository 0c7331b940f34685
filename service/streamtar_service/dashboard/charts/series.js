// Charts along the stream. They count events rather than time, since a whole file arrives in one moment.

import { s } from "../dom.js";
import { compact, count, moment, tick } from "../format.js";
import { upright } from "./marks.js";
import { anchorAt, scaleOf, span } from "./scale.js";

const MOST_POINTS = 60;
const HEIGHT = 120;

export const driftLabel = (drift) => `After event ${count(drift.event)}${drift.time ? `, ${moment(drift.time)}` : ""}`;

export function eventAxis(scale, y = 14) {
  const label = (value) =>
    s("text.tick", { x: scale.at(value), y, "text-anchor": anchorAt(scale.place(value)) }, compact(value));
  return scale.ticks.filter(Number.isInteger).map(label);
}

/** The stream, cut at each change. The current regime stands out. */
export function regimes(scale, drifts, events) {
  const marker = (drift) =>
    s(
      "g.drift",
      s("title", driftLabel(drift)),
      upright("cut", scale.at(drift.event)),
      s("circle", { cx: scale.at(drift.event), cy: 3, r: 4 }),
    );
  return s(
    "svg.lane",
    { role: "img", "aria-label": `${drifts.length} detected changes` },
    stretch(scale, 0, events, "level"),
    stretch(scale, drifts.at(-1)?.event ?? 0, events, "current"),
    drifts.map(marker),
  );
}

export function watchLane(scale, watch, tone) {
  return s(
    `svg.lane.${tone}`,
    { role: "img", "aria-label": `Watched since event ${count(watch.since)}` },
    s("line.grid", { x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
    stretch(scale, watch.since, watch.since + watch.events, tone),
    s("circle.mean", { cx: scale.at(watch.since), cy: "50%", r: 5 }),
  );
}

const stretch = (scale, from, to, kind) =>
  s(`rect.fill.${kind}`, span(scale, from, to), { y: "34%", height: "32%", rx: 3 });

/** A watched treatment's mean and the baseline, with the changes detected meanwhile. */
export function series(watch, goal, drifts) {
  const points = pooled(watch.series, goal.name);
  const x = scaleOf([watch.since, watch.since + watch.events], { margin: 0 });
  const y = scaleOf(
    points.flatMap(({ mean, baseline }) => [mean ?? baseline, baseline]),
    { margin: 0.12 },
  );
  const height = (value) => (HEIGHT * (1 - y.place(value) / 100)).toFixed(1);
  const line = (kind, figure) => {
    const known = points
      .filter((point) => point[figure] !== null)
      .map((point) => `${x.place(point.event).toFixed(2)} ${height(point[figure])}`);
    return known.length > 0 && s(`path.line.${kind}`, { d: `M${known.join("L")}h0` });
  };
  const level = (value) => [
    s("line.grid", { x1: 0, x2: "100%", y1: height(value), y2: height(value) }),
    s("text.tick", { x: -6, y: height(value), dy: 4, "text-anchor": "end" }, tick(goal, value)),
  ];
  const cut = (drift) =>
    s("line.cut", { x1: x.at(drift.event), x2: x.at(drift.event), y1: 0, y2: HEIGHT }, s("title", driftLabel(drift)));
  return s(
    "svg.series",
    { role: "img", "aria-label": "The watched mean and the baseline, along the stream" },
    y.ticks.map(level),
    drifts.filter((drift) => drift.event > watch.since).map(cut),
    s(
      "svg",
      { viewBox: `0 0 100 ${HEIGHT}`, preserveAspectRatio: "none", height: HEIGHT },
      line("level", "baseline"),
      line("current", "mean"),
    ),
    eventAxis(x, HEIGHT + 16),
  );
}

/** Join neighbouring points, each by its weight, until the line is calm enough to read. */
function pooled(points, goal) {
  const size = Math.ceil(points.length / MOST_POINTS);
  const groups = Map.groupBy(points, (_, at) => Math.floor(at / size)).values();
  const average = (group, figures, weight) => {
    const total = group.reduce((sum, point) => sum + point[weight], 0);
    return total ? group.reduce((sum, point) => sum + point[figures][goal] * point[weight], 0) / total : null;
  };
  return [...groups].map((group) => ({
    event: group.at(-1).event,
    mean: average(group, "means", "count"),
    baseline: average(group, "baselines", "events"),
  }));
}
