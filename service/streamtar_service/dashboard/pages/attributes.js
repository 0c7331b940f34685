// Each attribute on its own: the mean in each of its ranges, against the baseline and on one scale.

import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { count, counted, figuresFor, percent } from "../format.js";
import { toneOf } from "../goals.js";
import { drillIn, exclude, go } from "../view.js";
import { measure, name, rangeInWords } from "../words.js";
import { blank, button, heading, legend, mark, notice, once, quiet, widen } from "./parts.js";

const MOST_VALUES = 10;
const FIRST_CHARTS = 24;

const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);

export const attributesPage = (page) => once(page.ranges, page.view, () => charts(page));

function charts(page) {
  const { view, goal } = page;
  const ranges = page.ranges
    .filter((range) => range.count > 0)
    .map((range) => ({ ...range, mean: range.means[goal.name] }));
  if (!ranges.length) return blank("No ranges to chart", "No attribute varies among these events.", widen(view));
  const groups = [...Map.groupBy(ranges, (range) => range.attribute).values()];
  const usual = baselineOf(groups);
  const pull = (range) => range.count * (range.mean - usual.mean) ** 2;
  const ranked = groups
    .map((all) => ({ all, shown: worthShowing(all, pull) }))
    .sort((a, b) => sum(b.shown, pull) - sum(a.shown, pull));
  const drawn = view.all ? ranked : ranked.slice(0, FIRST_CHARTS);
  const means = [
    usual.mean,
    ...weighty(
      drawn.flatMap(({ shown }) => shown),
      usual,
      pull,
    ).map((range) => range.mean),
  ];
  const shared = { usual, scale: scaleOf(means, { margin: 0.04 }), figures: figuresFor(goal, means) };
  return [
    view.given.length > 0 && notice("These charts cover the whole window: drilling in does not narrow them."),
    heading(
      ["The ", measure(goal), " in each range"],
      `Bars start at the baseline, ${shared.figures.mean(usual.mean)}, and share one scale. The strongest attribute is first.`,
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

/** Intervals in order, then the values that pull the mean most, then the missing. */
function worthShowing(ranges, pull) {
  const values = ranges.filter(({ condition }) => condition.values).sort((a, b) => pull(b) - pull(a));
  return [
    ...ranges.filter(({ condition }) => "low" in condition),
    ...values.slice(0, MOST_VALUES).sort((a, b) => a.mean - b.mean),
    ...ranges.filter(({ condition }) => condition.missing),
  ];
}

function chart({ goal, about }, { usual, scale, figures }, { all, shown }) {
  const { attribute } = all[0];
  const row = (range) => {
    const label = rangeInWords(range.condition);
    return h(
      "tr",
      h(
        "th",
        { scope: "row" },
        about.settings.sample_size
          ? h(
              "button.plain",
              { type: "button", title: `Drill in: ${range.text}`, onclick: () => drillIn(range.text) },
              label,
            )
          : label,
      ),
      h("td.plot", bar(scale, usual.mean, range.mean, toneOf(goal, range.mean - usual.mean))),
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
      h("tbody", shown.map(row)),
    ),
    shown.length < all.length && h("p.footnote", `The ${shown.length} of ${count(all.length)} that stand out most.`),
  );
}
