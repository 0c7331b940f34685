// Watched treatments: each one's verdict on the events that came after it was pinned.

import { series } from "../charts/series.js";
import { h } from "../dom.js";
import { count, counted, figuresFor } from "../format.js";
import { askForWatch, confirmUnwatch } from "../forms/prompts.js";
import { conditionsInWords, measure } from "../words.js";
import { button, heading, legend, mark, quiet } from "./parts.js";

export const VERDICTS = {
  holds: { tone: "good", meaning: "New events bear it out." },
  fails: { tone: "bad", meaning: "New events show no worthwhile effect in the expected direction." },
  undecided: { tone: "current", meaning: "New events have not settled it yet." },
};

export const verdict = (watch) => mark(watch.verdict, VERDICTS[watch.verdict].meaning, VERDICTS[watch.verdict].tone);

export function watchList(page) {
  const why = "A watch tests a treatment on later events only, so no search can flatter it.";
  return h(
    "section.watches",
    heading(
      "Watches",
      page.watches.length ? why : `${why} Open a treatment and press Watch, or type one.`,
      button("Watch a condition", () => askForWatch(page.view)),
    ),
    h(
      "ul",
      page.watches.map((watch) => card(page, watch)),
    ),
  );
}

function card({ view, ownGoal: goal, ownGoals: goals, drifts }, watch) {
  const tested = watch.events
    ? `${count(watch.count)} of ${counted(watch.events, "new event")} met it.`
    : "No event has arrived since it was pinned.";
  return h(
    "li.watch.card",
    { "data-key": watch.id },
    h(
      "header",
      h("h3.conditions", conditionsInWords(watch.label), " ", verdict(watch)),
      quiet("Remove", () => confirmUnwatch(view, watch), { "aria-label": `Remove the watch on ${watch.label}` }),
    ),
    h("p.muted", `Expected to be ${watch.toward === "best" ? "better" : "worse"} than usual. ${tested}`),
    goals.map((one) => result(one, watch.outcomes[one.name])),
    watch.lately && lately(goals, watch.lately),
    watch.series.length > 1 && [
      series(watch, goal, drifts),
      legend(["current", "watched"], ["level", "baseline"], ["warn", "detected change"]),
    ],
  );
}

function lately(goals, latest) {
  return h(
    "div.lately",
    h("p", `Lately, in the last ${counted(latest.events, "event")}: `, verdict(latest)),
    goals.map((one) => result(one, latest.outcomes[one.name])),
  );
}

function result(goal, { mean, baseline, difference, interval }) {
  if (mean === null) return null;
  const write = figuresFor(goal, [mean, baseline, ...(interval ?? []).map((end) => baseline + end)]);
  const doubt = interval ? `95% interval ${interval.map(write.change).join(" to ")}` : "too few events for an interval";
  return h(
    "p",
    "The ",
    measure(goal),
    ` is ${write.mean(mean)} against ${write.mean(baseline)}: `,
    h("strong", write.change(difference)),
    ` (${doubt}).`,
  );
}
