// One treatment, opened: its distribution, each condition's part, its SQL, and what to do with it.

import { watch } from "../actions.js";
import { distribution } from "../charts/distribution.js";
import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { cell, counted, figuresForOutcomes, percent } from "../format.js";
import { withWriteToken } from "../forms/token.js";
import { toneOf } from "../goals.js";
import { isReadOnly } from "../live.js";
import { drillIn, exclude, go, outcomeOf } from "../view.js";
import { conditionsInWords, measure, name } from "../words.js";
import { alternativesOf, button, legend, once, primary, quiet, snippet, table } from "./parts.js";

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
      page.goals.map((goal) => h("p", figuresOf(goal, treatment), tailOf(goal, page.answer, treatment))),
      h(
        "p.muted",
        `It covers ${treatment.exact ? "" : "about "}${counted(treatment.count, "event")}. `,
        [...doubts.map((doubt) => DOUBTS[doubt]), ...notes].join(" "),
      ),
      alternativesOf(treatment),
    ),
    h("section.next", sql(page, treatment), h("div.actions", actions(page, treatment))),
    page.view.examples && h("section.examples", examplesOnceAllowed(page, treatment)),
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

/** What a mean hides: a number's percentiles, or how many of all the yeses or noes the treatment holds. */
function tailOf(goal, answer, treatment) {
  const [{ coverage, percentiles }, usual] = [treatment.outcomes[goal.name], answer.goals[goal.name]];
  if (coverage !== null)
    return ` It holds ${percent(coverage)} of all the ${treatment.toward === "best" ? "good" : "bad"} outcomes.`;
  if (!percentiles || !usual.percentiles) return null;
  const compared = Object.entries(percentiles).map(
    ([key, value]) => `${key} is ${cell(value)} against ${cell(usual.percentiles[key])}`,
  );
  return ` Its ${compared.join("; ")}.`;
}

function sql({ answer }, treatment) {
  return [
    snippet(treatment.full_sql, "the SQL"),
    answer.sql_caveat && h("p.muted.caveat", "This SQL is not exact. ", answer.sql_caveat),
  ];
}

function examplesOnceAllowed(page, treatment) {
  if (isReadOnly()) return h("p.muted", "Showing events needs the write token.");
  return once(page.examples, page.view, (events) => examples(page, treatment, events));
}

/** The fields that the treatment is about come first. */
function examples({ goals }, { conditions, toward }, events) {
  if (!events.length) return h("p.muted", "None of its events was kept.");
  const present = new Set(events.flatMap(Object.keys));
  const first = [...goals.map((goal) => goal.name), ...conditions.map((condition) => condition.attribute)];
  const fields = [...new Set([...first.filter((field) => present.has(field)), ...present])];
  const row = (event) => [fields.map((field) => (Object.hasOwn(event, field) ? h("bdi", cell(event[field])) : "")), []];
  return [h("h3", `Its ${toward} kept events`), table(fields.map(name), [], events.map(row))];
}

function spread({ goal, answer }, treatment) {
  const [usual, outcome] = [answer.goals[goal.name], treatment.outcomes[goal.name]];
  const title = h("h3", "Distribution of ", name(goal.condition ?? goal.name));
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
        conditionsInWords(contributions[at].text),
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
  const [text, { toward }] = [[answer.given, treatment.text].filter(Boolean).join(" and "), treatment];
  const watched = watches.some(({ id }) => id === treatment.watch_id);
  const isOwnGoal = !Object.keys(outcomeOf(view)).length; // a watch counts no other outcome
  const showExamples = () => withWriteToken("Showing events", () => go({ examples: toward }));
  return [
    isOwnGoal &&
      treatment.watch_id &&
      (watched
        ? button("See its watch", () => go({ tab: "timeline" }))
        : primary("Watch", () => watch(view.stream, text, toward))),
    about.settings.sample_size > 0 && [
      button("Drill in", () => drillIn(treatment.text)),
      button("Examples", view.examples ? () => go({ examples: "" }) : showExamples, {
        "aria-expanded": String(Boolean(view.examples)),
      }),
    ],
  ];
}
