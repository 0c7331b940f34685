// What moved the outcome between two stretches: each cause, with its figures before and after.

import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { counted, figuresFor, percent, stretchInWords } from "../format.js";
import { toneOf } from "../goals.js";
import { drillIn, go, isStretch } from "../view.js";
import { capitalised, conditionsInWords, listed, measure } from "../words.js";
import { alternativesOf, button, heading, once, quiet, toggle } from "./parts.js";

const MOVES = [
  ["worse", "bad", "Worse"],
  ["better", "good", "Better"],
];

export function whatMoved(page) {
  const { view, about, drifts } = page;
  const title = view.moved === "better" ? "What got better" : "What got worse";
  const section = (...parts) => h("section.causes.card", parts);
  if (!about.settings.sample_size)
    return section(heading(title, "Comparing two stretches needs sampled events, and this stream keeps none."));
  if (!view.stretch && !drifts.length && ["", "regime"].includes(view.window))
    return section(heading(title, "Select a stretch above, or choose a window, to compare it with the one before."));
  const window = view.stretch || view.window || "regime";
  return section(
    heading(
      title,
      laterInWords(view),
      toggle("What moved", MOVES, view.moved, (moved) => go({ moved })),
    ),
    once(page.explanation, view, () => explanation(page)),
    h(
      "div.actions",
      button("Treatments in this stretch", () =>
        go({ tab: "treatments", window, toward: view.moved === "better" ? "best" : "worst", open: "" }),
      ),
      view.stretch && quiet("Clear the selection", () => go({ stretch: "" })),
    ),
  );
}

function laterInWords({ stretch, window }) {
  if (isStretch(stretch)) return `${capitalised(stretchInWords(...stretch.split("..")))}, against the stretch before`;
  return ["", "regime"].includes(window)
    ? "Since the last detected change, against the stretch before"
    : "In this window, against the stretch before";
}

function explanation({ view, goals, explanation: { status, before, after, causes, notes } }) {
  if (status === "empty")
    return h(
      "p.moved",
      `There are no events to compare ${after.events ? "before" : "in"} this stretch. Select another.`,
    );
  const moved = (goal) => {
    const means = [before, after].map((side) => side.means[goal.name]);
    const write = figuresFor(goal, means).mean;
    return [
      "the ",
      measure(goal),
      ` went from ${write(means[0])} to `,
      h(`span.shift.${toneOf(goal, means[1] - means[0])}`, write(means[1])),
    ];
  };
  const known = goals.filter(({ name }) => Object.hasOwn(before.means, name) && Object.hasOwn(after.means, name));
  const size = ({ exact, events }) => `${exact ? "" : "about "}${counted(events, "event")}`;
  return [
    h(
      "p.moved",
      known.length > 0 && [
        `From ${size(before)} before to ${size(after)} in it, `,
        listed(known.map(moved), " and "),
        ". ",
      ],
      notes.join(" "),
      !causes.length &&
        ` Nothing got ${view.moved === "better" ? "better" : "worse"} by more than chance would explain.`,
    ),
    causeList(causes, goals, { tone: view.moved === "better" ? "good" : "bad", charts: true }),
  ];
}

/** With `charts`, each cause has a button that narrows the timeline to its events. */
export function causeList(causes, goals, { tone = "bad", charts = false } = {}) {
  const meansOf = ({ before, after }) => [before.mean, after.mean].filter((mean) => mean !== null);
  const row = (cause) => {
    const goal = goals.find(({ name }) => name === cause.outcome) ?? goals[0];
    const means = causes.filter(({ outcome }) => outcome === cause.outcome).flatMap(meansOf);
    return causeRow(cause, goal, scaleOf([0, ...means], { margin: 0 }), figuresFor(goal, means).mean, { tone, charts });
  };
  return h("ol.cause-list", causes.map(row));
}

function causeRow(cause, goal, scale, write, { tone, charts }) {
  const { text, conditions, before, after, explains } = cause;
  const side = (label, { mean }, tone) => [
    h("span.muted", label),
    mean === null ? h("span.muted", "no such events") : bar(scale, 0, mean, tone),
    h("span.figure", mean !== null && write(mean)),
  ];
  const chart = () => drillIn(text, { tab: "timeline" });
  return h(
    "li.change.cause",
    { "data-key": `${cause.outcome} ${text}` },
    h(
      "div.sentence",
      h("span.conditions", conditions.length ? conditionsInWords(text) : h("strong", "All events alike")),
      h(
        "span.claim",
        " ",
        claimOf(cause, goal),
        ". It explains ",
        h("strong", percent(explains)),
        " of the move. ",
        charts &&
          conditions.length > 0 &&
          h("button.plain.link", { type: "button", onclick: chart, "aria-label": `Chart only ${text}` }, "Chart it"),
      ),
      alternativesOf(cause),
    ),
    h("div.sides", h("span.measure.muted", measure(goal)), side("before", before, "level"), side("after", after, tone)),
  );
}

function claimOf({ kind, before, after }, goal) {
  if (!before.count) return `is new, and now ${percent(after.share)} of events`;
  if (kind === "mix") return `went from ${percent(before.share)} to ${percent(after.share)} of events`;
  const move = toneOf(goal, after.mean - before.mean) === "good" ? "better" : "worse";
  return `got ${move}, in ${percent(after.share)} of events (${percent(before.share)} before)`;
}
