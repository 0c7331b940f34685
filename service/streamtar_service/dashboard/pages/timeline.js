// The stream over time: its detected changes and its watches on one axis, then what changed, then each watch.

import { scaleOf } from "../charts/scale.js";
import { driftLabel, eventAxis, regimes, watchLane } from "../charts/series.js";
import { h, s } from "../dom.js";
import { counted } from "../format.js";
import { go } from "../view.js";
import { conditionsInWords } from "../words.js";
import { whatChanged } from "./changes.js";
import { button, heading, quiet } from "./parts.js";
import { VERDICTS, verdict, watchList } from "./watches.js";

const LATEST = 3;
const SIGNALS = {
  mean: "The mean outcome moved.",
  cause: "The top treatment's effect changed.",
  spread: "Outcomes began to vary differently.",
};

export const timelinePage = (page) => [overview(page), whatChanged(page), watchList(page)];

function overview({ view, about, drifts, watches }) {
  const scale = scaleOf([0, about.events], { margin: 0 });
  const lane = (label, chart) => h("div.lane-row", h("span", label), chart);
  const shown = view.all ? drifts : drifts.slice(-LATEST);
  return h(
    "section.overview.card",
    heading(
      drifts.length ? counted(drifts.length, "detected change") : "No change detected",
      "A change is a shift in the outcome, or in what drives it. The axis counts events.",
      drifts.length > 0 &&
        button("Treatments since the last one", () => go({ tab: "treatments", window: "regime", open: "" })),
    ),
    h(
      "div.lanes",
      lane("Changes", regimes(scale, drifts, about.events)),
      watches.map((watch) =>
        lane(
          [verdict(watch), " ", conditionsInWords(watch.conditions)],
          watchLane(scale, watch, VERDICTS[watch.verdict].tone),
        ),
      ),
      lane("", s("svg.events", { "aria-hidden": "true" }, eventAxis(scale))),
    ),
    h("ol.drifts", shown.toReversed().map(driftRow)),
    drifts.length > LATEST &&
      quiet(view.all ? "Show fewer" : `Show all ${drifts.length}`, () => go({ all: view.all ? "" : "1" })),
  );
}

function driftRow(drift) {
  return h(
    "li",
    { "data-key": drift.event },
    h("span.muted", driftLabel(drift)),
    h(
      "span",
      SIGNALS[drift.signal],
      drift.treatment && h("span.muted", " Top treatment until then: ", h("code", h("bdi", drift.treatment))),
    ),
  );
}
