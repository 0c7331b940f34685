// One treatment, opened: its distribution, each condition's part, its SQL, and what to do with it.

import { watch } from "../actions.js";
import { distribution } from "../charts/distribution.js";
import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { counted, figuresForOutcomes, percent } from "../format.js";
import { toneOf } from "../goals.js";
import { drillIn, exclude, go } from "../view.js";
import { conditionInWords, measure, name } from "../words.js";
import { button, legend, primary, quiet, snippet } from "./parts.js";

export const DOUBTS = {
  tentative: "Chance could explain this one, given how many were tried.",
  stale: "Recent events no longer bear this one out.",
  estimated: "Its count and means are estimates, not tallies of every event.",
  dropped: "It left the list while it was open; these are its last figures.",
};

export function detail(page, treatment, doubts) {
  const notes = treatment.notes.filter((note) => !page.answer.notes.includes(note));
  return h(
    "div.detail",
    h("section.spread", spread(page, treatment)),
    h("section.parts", parts(page, treatment)),
    h(
      "section.facts",
      page.goals.map((goal) => h("p", figuresOf(goal, treatment))),
      h(
        "p.muted",
        `It covers ${treatment.exact ? "" : "about "}${counted(treatment.count, "event")}. `,
        [...doubts.map((doubt) => DOUBTS[doubt]), ...notes].join(" "),
      ),
    ),
    h("section.next", snippet(treatment.sql, "the SQL"), h("div.actions", actions(page, treatment))),
  );
}

function figuresOf(goal, treatment) {
  const { mean, baseline, interval } = treatment.outcomes[goal.name];
  const write = figuresForOutcomes(goal, { baseline, interval }).mean;
  return [
    "The ",
    measure(goal),
    " is ",
    h("strong", write(mean)),
    ` (95% interval ${write(interval[0])} to ${write(interval[1])}), against ${write(baseline)}.`,
  ];
}

function spread({ goal, answer }, treatment) {
  const [usual, outcome] = [answer.goals[goal.name], treatment.outcomes[goal.name]];
  const title = h("h3", "Distribution of ", name(goal.name));
  if (!usual.bins.length || usual.bins.length !== outcome.distribution.length) {
    return [title, h("p.muted", "There are no sampled events to draw it from.")];
  }
  const tone = toneOf(goal, outcome.mean - outcome.baseline);
  return [
    h("header", title, legend(["level", "baseline"], [tone, "with this treatment"])),
    distribution(goal, usual.bins, usual.distribution, outcome.distribution, tone),
  ];
}

function parts({ goal }, { conditions, contributions, outcomes, share }) {
  const effects = contributions.map((part) => part.effects[goal.name]);
  const [scale, figures] = [scaleOf([0, ...effects], { margin: 0.01 }), figuresForOutcomes(goal, outcomes[goal.name])];
  const part = (condition, at) =>
    h(
      "li.part",
      h(
        "div",
        conditionInWords(condition),
        h("small", `narrows ${percent(contributions[at].share_without)} of events to ${percent(share)}`),
      ),
      bar(scale, 0, effects[at], toneOf(goal, effects[at])),
      h("span.figure", figures.change(effects[at])),
      quiet("Exclude", () => exclude(condition.attribute), { "aria-label": `Exclude ${condition.attribute}` }),
    );
  return [
    h("h3", conditions.length > 1 ? "What each condition adds to the others" : "What the condition adds"),
    h("ul", conditions.map(part)),
  ];
}

function actions({ view, about, answer, watches }, treatment) {
  // A watch has no context of its own, so the context becomes a part of it.
  const text = [answer.given, treatment.text].filter(Boolean).join(" and ");
  const watched = watches.some((one) => one.text === text && one.toward === answer.toward);
  return [
    watched
      ? button("See its watch", () => go({ tab: "timeline" }))
      : primary("Watch", () => watch(view.stream, text, answer.toward)),
    about.settings.sample_size > 0 && button("Drill in", () => drillIn(treatment.text)),
  ];
}
