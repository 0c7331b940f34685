// The top treatments: a sentence each, with its mean and interval drawn against the baseline.

import { inPageWords } from "../api.js";
import { axis, estimate } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { count, counted, figuresForOutcomes, percent, period } from "../format.js";
import { toneOf } from "../goals.js";
import { exclude, go } from "../view.js";
import { conditionsInWords, listed, measure, name } from "../words.js";
import { DOUBTS, detail } from "./detail.js";
import { blank, button, disclosure, heading, mark, notice, once, widen } from "./parts.js";

const SIDES = {
  best: { title: "best", sought: "better", other: "worst" },
  worst: { title: "worst", sought: "worse", other: "best" },
  either: { title: "best and the worst", sought: "better or worse" },
};

let lastOpen = null; // so that an update which drops the open treatment does not take it from its reader

export const treatmentsPage = (page) => once(page.answer, page.view, () => answerOf(page));

function answerOf(page) {
  const { view, answer } = page;
  if (answer.status === "empty") return blank("No events match", answer.notes[0], widen(view));
  const found = withOpen(page, [
    ...answer.treatments.map((treatment) => ({ treatment, doubts: doubtsOf(treatment) })),
    ...answer.tentative.map((treatment) => ({ treatment, doubts: ["tentative", ...doubtsOf(treatment)] })),
  ]);
  const firm = answer.treatments.length > 0;
  return [
    caveats(answer),
    staleNotice(page),
    view.open &&
      !page.waiting &&
      !found.some(({ treatment }) => treatment.text === view.open) &&
      notice(
        ["The linked treatment, ", h("bdi", view.open), ", is not among the top ones now."],
        button("Dismiss", () => go({ open: "" })),
      ),
    !firm && noSignal(page),
    found.length > 0 &&
      list(
        page,
        found,
        firm ? `Conditions associated with the ${SIDES[answer.toward].title} outcomes` : "The nearest misses",
      ),
  ];
}

const doubtsOf = (treatment) => [treatment.stale && "stale", !treatment.exact && "estimated"].filter(Boolean);

function withOpen({ view }, found) {
  const question = JSON.stringify({ ...view, goal: "", examples: "" });
  const at = found.findIndex(({ treatment }) => treatment.text === view.open);
  if (at >= 0) lastOpen = { question, at, treatment: found[at].treatment };
  if (at >= 0 || lastOpen?.question !== question) return found;
  return found.toSpliced(lastOpen.at, 0, { treatment: lastOpen.treatment, doubts: ["dropped"] });
}

/** However many there are, they leave room for the answer. */
function caveats({ notes, leaks }) {
  const others = notes.filter((note) => !leaks.some((leak) => leak.note === note)).map(inPageWords);
  const folded = () =>
    h(
      "div.notice",
      disclosure(
        `${others.length} notes on this answer`,
        others.map((note) => h("p", note)),
      ),
    );
  return [leaks.length > 0 && leakNotice(leaks), others.length > 1 ? folded() : others.map((note) => notice(note))];
}

function leakNotice(leaks) {
  const excluding = (label, some) => button(label, () => exclude(...some.map((leak) => leak.attribute)));
  const told = (leak) => [
    name(leak.attribute),
    " nearly determines ",
    name(leak.outcome),
    ` (${percent(leak.explains)} of its variance).`,
  ];
  const advice = "It may be the cause, or only known afterwards.";
  if (leaks.length === 1)
    return notice(
      [h("strong", "Possible leak. "), told(leaks[0]), ` ${advice}`],
      excluding(["Exclude ", name(leaks[0].attribute)], leaks),
    );
  const each = leaks.map((leak) =>
    h("div.leak", h("p", told(leak)), excluding(["Exclude ", name(leak.attribute)], [leak])),
  );
  return h(
    "div.notice",
    disclosure(
      h("strong", `${leaks.length} possible leaks`),
      h("p", "Each may be the cause, or only known afterwards."),
      each,
    ),
    excluding("Exclude all", leaks),
  );
}

function staleNotice({ view, answer, drifts }) {
  if (!answer.treatments[0]?.stale || !drifts.length || view.window === "regime") return null;
  return notice(
    "Recent events no longer bear out the top treatment.",
    button("Show since the last change", () => go({ window: "regime", open: "" })),
  );
}

function noSignal({ view, answer }) {
  const { sought, other } = SIDES[answer.toward];
  return blank(
    "Nothing stands out from chance",
    `In ${counted(answer.events, "event")}, no condition is associated with ${sought} outcomes more strongly than luck would explain. More events or more attributes may show one.`,
    other && button(`Look for the ${other} instead`, () => go({ toward: other, open: "" })),
    widen(view),
  );
}

function list(page, found, title) {
  const { answer, goal } = page;
  const baseline = answer.goals[goal.name].mean;
  const outcomes = found.map(({ treatment }) => treatment.outcomes[goal.name]);
  const scale = scaleOf([baseline, ...outcomes.flatMap((outcome) => outcome.interval)]);
  const figures = (outcome) => figuresForOutcomes(goal, outcomes[0], outcome); // as many decimals as the top row, or more if need be
  return h(
    "section.treatments.card",
    h(
      "div.treatments-head",
      heading(title, [coverage(answer, page.about.settings), explained(answer)]),
      axis(scale, goal, baseline, `baseline ${figures(outcomes[0]).mean(baseline)}`),
      h("p.unit", measure(goal)),
    ),
    h(
      "ol",
      found.map((one, at) => row(page, scale, figures(outcomes[at]), one)),
    ),
    h(
      "p.footnote",
      "A dot is a mean and its band a 95% interval. What a row explains is the share of the outcome's variance that it adds to the rows above. These are associations that a search chose, not proven causes: watch one to test it on new events.",
    ),
  );
}

function coverage({ events, total_events: total, window, given }, settings) {
  const sampled = given && total > settings.sample_size; // a context may be counted from the sample
  const among =
    events === total
      ? `Among all ${counted(events, "event")}`
      : `Among ${sampled || window?.exact === false ? "about " : ""}${count(events)} of ${counted(total, "event")}`;
  return window?.start && window.end ? `${among}, ${period(window.start, window.end)}` : among;
}

function explained({ explained, treatments }) {
  if (!explained) return null;
  return `. ${treatments.length > 1 ? "Together they explain" : "It explains"} ${percent(explained)} of the variance.`;
}

function row(page, scale, figures, { treatment, doubts }) {
  const { view, goal, goals } = page;
  const outcome = treatment.outcomes[goal.name];
  const [open, tone] = [treatment.text === view.open, toneOf(goal, clearShift(outcome, goals))];
  const unsure = doubts.includes("tentative") || doubts.includes("dropped");
  return h(
    "li.treatment",
    { "data-key": treatment.text, "data-unsure": unsure },
    h(
      "button.treatment-row",
      { type: "button", "aria-expanded": String(open), onclick: () => go({ open: open ? "" : treatment.text }) },
      h("span.rank", unsure ? "–" : String(treatment.rank)),
      h(
        "span.sentence",
        h("span.conditions", conditionsInWords(treatment.text)),
        h(
          "span.claim",
          unsure ? " may be" : " is",
          " associated with ",
          listed(
            goals.map((one) => shift(one, clearShift(treatment.outcomes[one.name], goals))),
            " and ",
          ),
          `, in ${percent(treatment.share)} of events. `,
          !unsure && treatment.explains > 0 && h("span.explains", `Explains ${percent(treatment.explains)}. `),
          doubts.map((doubt) => mark(doubt, DOUBTS[doubt], doubt === "estimated" ? "level" : "warn")),
        ),
      ),
      estimate(scale, outcome, tone),
      h(
        "span.result",
        h(`strong.${tone}`, figures.mean(outcome.mean)),
        h("span", ` against ${figures.mean(outcome.baseline)}`),
      ),
    ),
    open && detail(page, treatment, doubts),
  );
}

/** A treatment earns its place on all goals together, so one of several may not have moved at all. */
function clearShift({ mean, baseline, interval: [low, high] }, goals) {
  return goals.length > 1 && low <= baseline && baseline <= high ? 0 : mean - baseline;
}

function shift(goal, change) {
  const word = change > 0 ? "higher" : change < 0 ? "lower" : "similar";
  return [
    goal.isShare && "a ",
    h(`span.shift.${toneOf(goal, change)}`, word),
    " ",
    goal.isShare ? measure(goal) : name(goal.name),
  ];
}
