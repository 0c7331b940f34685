// One-row charts: an estimate or a bar against a baseline, and the axis above a list of them.

import { s } from "../dom.js";
import { tick } from "../format.js";
import { anchorAt, span } from "./scale.js";

export const upright = (kind, x) => s(`line.${kind}`, { x1: x, x2: x, y1: 0, y2: "100%" });

/** A dot at the mean, a band for its interval, and a stem back to the baseline. The text beside it says the same. */
export function estimate(scale, { mean, baseline, interval }, tone) {
  const x = scale.at(mean);
  return s(
    `svg.estimate.${tone}`,
    { "aria-hidden": "true" },
    scale.ticks.map((value) => upright("grid", scale.at(value))),
    upright("baseline", scale.at(baseline)),
    s("line.stem", { x1: scale.at(baseline), x2: x, y1: "50%", y2: "50%" }),
    s("rect.interval", span(scale, ...interval), { y: "50%", height: 16, rx: 3, transform: "translate(0 -8)" }),
    s("circle.mean", { cx: x, cy: "50%", r: 4.5 }),
  );
}

export function axis(scale, goal, baseline, label) {
  const text = (kind, value, y, words, edge) =>
    s(`text.${kind}`, { x: scale.at(value), y, "text-anchor": anchorAt(scale.place(value), edge) }, words);
  return s(
    "svg.axis",
    { "aria-hidden": "true" },
    text("strong", baseline, 13, label, 18),
    scale.ticks
      .filter((value) => !goal.isShare || (value >= 0 && value <= 1))
      .map((value) => text("tick", value, 31, tick(goal, value))),
    s("line.baseline", { x1: scale.at(baseline), x2: scale.at(baseline), y1: 35, y2: "100%" }),
  );
}

/** A bar that would pass the end of its scale stops there, with an arrow. */
export function bar(scale, from, to, tone) {
  const end = scale.clamp(to);
  const arrow = to > from ? "M-9 -4l4 4l-4 4" : "M9 -4l-4 4l4 4";
  return s(
    `svg.bar.${tone}`,
    { "aria-hidden": "true" },
    s("rect.fill", span(scale, from, end), { y: "22%", height: "56%", rx: 2 }),
    end !== to && s("svg", { x: scale.at(end), y: "50%" }, s("path.arrow", { d: arrow })),
    upright("origin", scale.at(from)),
  );
}
