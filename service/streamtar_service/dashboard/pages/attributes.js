// Each attribute on its own: the mean in each of its ranges, against the baseline and on one scale.

import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { count, counted, figuresFor, percent } from "../format.js";
import { toneOf } from "../goals.js";
import { MAX_SINGLE_VALUES } from "../questions.js";
import { drillIn, exclude, go } from "../view.js";
import { measure, name, rangeInWords } from "../words.js";
import { blank, button, heading, legend, mark, notice, once, quiet, widen } from "./parts.js";

const FIRST_VALUES = 10;
const MIN_EVENTS = 30; // for a rare value to be shown as the best or the worst
const FIRST_CHARTS = 24;

const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);

export const attributesPage = (page) =>
  once(page.ranges, page.view, () => once(page.fineRanges, page.view, () => charts(page)));

function charts(page) {
  const { view, goal } = page;
  const few = new Set(
    page.about.fields
      .filter(({ distinct }) => distinct !== null && distinct <= MAX_SINGLE_VALUES)
      .map(({ name }) => name),
  );
  const ranges = [
    ...page.ranges.filter(({ attribute }) => !few.has(attribute)),
    ...page.fineRanges.filter(({ attribute }) => few.has(attribute)),
  ]
    .filter((range) => range.count > 0)
    .map((range) => ({ ...range, mean: range.means[goal.name] }));
  if (!ranges.length) return blank("No ranges to chart", "No attribute varies among these events.", widen(view));
  const groups = [...Map.groupBy(ranges, (range) => range.attribute).values()];
  const usual = baselineOf(groups);
  const pull = (range) => range.count * (range.mean - usual.mean) ** 2;
  const ranked = groups
    .map((all) => ({ all, first: worthShowing(all, pull) }))
    .sort((a, b) => sum(b.first, pull) - sum(a.first, pull));
  const drawn = view.all ? ranked : ranked.slice(0, FIRST_CHARTS);
  const means = [
    usual.mean,
    ...weighty(
      drawn.flatMap(({ first }) => first),
      usual,
      pull,
    ).map((range) => range.mean),
  ];
  const shared = { usual, scale: scaleOf(means, { margin: 0.04 }), figures: figuresFor(goal, means) };
  return [
    view.given.length > 0 && notice("These charts cover the whole window: drilling in does not narrow them."),
    heading(
      ["The ", measure(goal), " in each range"],
      `Among ${ranges.every((range) => range.exact) ? "" : "about "}${counted(usual.events, "event")}. Bars start at the baseline, ${shared.figures.mean(usual.mean)}, and share one scale. The strongest attribute is first.`,
      legend(["good", "better"], ["bad", "worse"]),
    ),
    h(
      "div.attributes",
      drawn.map((attribute) => chart(page, shared, attribute)),
    ),
    drawn.length < ranked.length &&
      h(
        "div.actions",
        button(`Show all ${counted(ranked.length, "attribute")}`, () => go({ all: "1" })),
      ),
  ];
}

/** An attribute's ranges share out the events, unless it has lost rare values; so the fullest one tells the baseline. */
function baselineOf(groups) {
  const size = (group) => sum(group, (range) => range.count);
  const fullest = groups.reduce((a, b) => (size(b) > size(a) ? b : a));
  return { events: size(fullest), mean: sum(fullest, (range) => range.count * range.mean) / size(fullest) };
}

/** The ranges that set the scale. A few events with a freak mean would flatten every other bar, so theirs runs off it. */
function weighty(ranges, usual, pull) {
  const strongest = Math.max(...ranges.map(pull));
  return ranges.filter((range) => range.count >= usual.events / 100 || pull(range) >= strongest / 5);
}

/** All but some values: those stay that pull the mean most, and the best and the worst. */
function worthShowing(ranges, pull) {
  const values = ranges.filter(({ condition }) => condition.values).sort((a, b) => pull(b) - pull(a));
  const byMean = values.filter((range) => range.count >= MIN_EVENTS).sort((a, b) => a.mean - b.mean);
  const kept = new Set([...values.slice(0, FIRST_VALUES), byMean[0], byMean.at(-1)]);
  return ranges.filter((range) => !range.condition.values || kept.has(range));
}

/** Intervals as they come, then values by their mean, then the missing. */
function inOrder(ranges) {
  const kind = ({ condition }) => (condition.values ? 1 : condition.missing ? 2 : 0);
  return ranges.toSorted((a, b) => kind(a) - kind(b) || (kind(a) && a.mean - b.mean));
}

function chart({ view, goal, about }, { usual, scale, figures }, { all, first }) {
  const { attribute } = all[0];
  const [isWhole, drills] = [view.more.includes(attribute), about.settings.sample_size > 0];
  const shown = inOrder(isWhole ? all : first);
  const more = isWhole ? view.more.filter((other) => other !== attribute) : [...view.more, attribute];
  const row = (range) => {
    const [label, tone] = [rangeInWords(range.text), toneOf(goal, range.mean - usual.mean)];
    const onclick = () =>
      drillIn(range.text, { tab: "treatments", toward: tone === "bad" ? "worst" : "best" }, attribute);
    return h(
      "tr",
      drills && { onclick }, // the button's click comes here too
      h(
        "th",
        { scope: "row" },
        drills ? h("button.plain", { type: "button", title: `Drill in: ${range.text}` }, label) : label,
      ),
      h("td.plot", bar(scale, usual.mean, range.mean, tone)),
      h("td.figure", figures.mean(range.mean)),
      h("td.figure.muted", { title: counted(range.count, "event") }, percent(range.count / usual.events)),
    );
  };
  return h(
    "section.attribute.card",
    { "data-key": attribute },
    h(
      "header",
      h(
        "h3",
        name(attribute),
        " ",
        shown.some((range) => !range.exact) && mark("estimated", "Some of these figures are estimates."),
      ),
      quiet("Exclude", () => exclude(attribute), { "aria-label": `Exclude ${attribute}` }),
    ),
    h(
      "table",
      h(
        "thead",
        h("tr", h("th", "range"), h("td"), h("th.figure", goal.isShare ? "share" : "mean"), h("th.figure", "events")),
      ),
      h(drills ? "tbody.drills" : "tbody", shown.map(row)),
    ),
    first.length < all.length &&
      quiet(isWhole ? "Show fewer" : `Show all ${count(all.length)}`, () => go({ more }), {
        "aria-label": `Show ${isWhole ? "fewer" : "all"} values of ${attribute}`,
      }),
  );
}
