// The stream over time: the outcome and what moved it, then incidents, detected changes and watches.

import { scaleOf } from "../charts/scale.js";
import { driftLabel, eventAxis, regimes, watchLane } from "../charts/series.js";
import { outcomeChart } from "../charts/outcome.js";
import { h, s } from "../dom.js";
import { counted } from "../format.js";
import { go } from "../view.js";
import { conditionsInWords, measure } from "../words.js";
import { whatMoved } from "./causes.js";
import { whatChanged } from "./changes.js";
import { pastIncidents } from "./incidents.js";
import { blank, button, heading, legend, once, quiet, widen } from "./parts.js";
import { VERDICTS, verdict, watchList } from "./watches.js";

const LATEST = 3;
const SIGNALS = {
  mean: "The mean outcome moved.",
  cause: "The top treatment's effect changed.",
  spread: "Outcomes began to vary differently.",
};

export const timelinePage = (page) => [
  once(page.series, page.view, () => outcomeOverTime(page)),
  whatMoved(page),
  whatChanged(page),
  pastIncidents(page),
  overview(page),
  watchList(page),
];

function outcomeOverTime({ view, about, goal, series, drifts, incidents }) {
  if (!series.points.length)
    return blank("No events match", "None was kept from this window and these filters.", widen(view));
  const explains = about.settings.sample_size > 0;
  const onSelect = (start, end) => go({ stretch: `${start}..${end}` });
  return h(
    "section.over-time.card",
    heading(
      ["The ", measure(goal), series.by === "time" ? " over time" : " in order of arrival"],
      explains && "Drag across a stretch to explain it. Or use the arrow keys, hold Shift to select, and press Enter.",
      legend(
        view.stretch && ["current", "selected"],
        view.stretch && ["level", "compared with"],
        incidents.length > 0 && ["bad", "incident"],
        drifts.length > 0 && ["warn", "detected change"],
      ),
    ),
    outcomeChart(series, goal, { stretch: view.stretch, drifts, incidents, onSelect: explains ? onSelect : () => {} }),
  );
}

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
          [verdict(watch), " ", conditionsInWords(watch.label)],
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
      drift.new_treatment && [" Since then, ", conditionsInWords(drift.new_treatment), " sets outcomes apart."],
      drift.treatment && h("span.muted", " Top treatment until then: ", conditionsInWords(drift.treatment)),
    ),
  );
}
