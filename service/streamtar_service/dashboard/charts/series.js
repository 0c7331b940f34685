// Charts along the stream. They count events rather than time, since a whole file arrives in one moment.

import { s } from "../dom.js";
import { compact, count, moment, tick } from "../format.js";
import { upright } from "./marks.js";
import { anchorAt, scaleOf, span } from "./scale.js";

const MAX_POINTS = 60;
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
  const line = (figure) => [
    points.filter((point) => point[figure] !== null).map((point) => [point.event, point[figure]]),
  ];
  const cuts = drifts.filter((drift) => drift.event > watch.since).map((drift) => [drift.event, driftLabel(drift)]);
  return s(
    "svg.series",
    { role: "img", "aria-label": "The watched mean and the baseline, along the stream" },
    plot(x, goal, HEIGHT, { level: line("baseline"), current: line("mean") }, cuts),
    eventAxis(x, HEIGHT + 16),
  );
}

/** Lines on a grid. By tone, each line is unbroken runs of [position, mean]. A cut is a position and its label. */
export function plot(x, goal, height, lines, cuts) {
  const y = scaleOf(
    Object.values(lines)
      .flat(2)
      .map(([, mean]) => mean),
    { margin: 0.12 },
  );
  const top = (value) => (height * (1 - y.place(value) / 100)).toFixed(1);
  const path = (run) => `M${run.map(([position, mean]) => `${x.place(position).toFixed(2)} ${top(mean)}`).join("L")}h0`;
  const line = ([tone, runs]) =>
    s(`path.line.${tone}`, {
      d: runs
        .filter((run) => run.length)
        .map(path)
        .join(""),
    });
  const level = (value) => [
    s("line.grid", { x1: 0, x2: "100%", y1: top(value), y2: top(value) }),
    s("text.tick", { x: -6, y: top(value), dy: 4, "text-anchor": "end" }, tick(goal, value)),
  ];
  const cut = ([position, label]) =>
    s("line.cut", { x1: x.at(position), x2: x.at(position), y1: 0, y2: height }, s("title", label));
  return [
    y.ticks.filter((value) => !goal.isShare || (value >= 0 && value <= 1)).map(level),
    cuts.map(cut),
    s("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", height }, Object.entries(lines).map(line)),
  ];
}

/** Join neighbouring points, each by its weight, until the line is calm enough to read. */
function pooled(points, goal) {
  const size = Math.ceil(points.length / MAX_POINTS);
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
