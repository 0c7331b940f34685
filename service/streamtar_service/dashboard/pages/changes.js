// What changed: the conditions that are more common in the window than just before it.

import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { counted, multiple, percent } from "../format.js";
import { conditionsInWords } from "../words.js";
import { DOUBTS } from "./detail.js";
import { heading, legend, mark, once } from "./parts.js";

const MOST_TENTATIVE = 3;

const section = (...parts) => h("section.changes.card", parts);
const without = (why) => section(heading("What changed", why));

export function whatChanged({ view, about, drifts, contrast }) {
  if (!about.settings.sample_size)
    return without("Comparing two windows needs sampled events, and this stream keeps none.");
  if (!drifts.length && ["", "regime"].includes(view.window))
    return without("Choose a window above to compare it with the stretch before it.");
  return once(contrast, view, () => comparison(view, contrast));
}

function comparison(view, { status, before, after, changes, tentative }) {
  if (status === "empty")
    return without(
      `There are no events ${after.events ? "before" : "in"} this window to compare. Choose another one above.`,
    );
  const later = ["", "regime"].includes(view.window) ? "since the last change" : "in this window";
  const compared = `The ${counted(after.events, "event")} ${later}, against the ${counted(before.events, "event")} before.`;
  const all = changes.length ? changes : tentative.slice(0, MOST_TENTATIVE);
  const scale = scaleOf([0, ...all.map((change) => change.share_after)], { margin: 0 });
  return section(
    heading(
      "What changed",
      changes.length ? compared : `${compared} Nothing sets them apart beyond chance.`,
      all.length > 0 && legend(["level", "before"], ["current", "after"]),
    ),
    h(
      "ol",
      all.map((change) => row(scale, change, !changes.length)),
    ),
  );
}

function row(scale, { text, conditions, ratio, share_before: before, share_after: after }, unsure) {
  const share = (value, tone) => [bar(scale, 0, value, tone), h("span.figure", percent(value))];
  return h(
    "li.change",
    { "data-key": text },
    h(
      "span.sentence",
      h("span.conditions", conditionsInWords(conditions)),
      h(
        "span.claim",
        ratio === null
          ? " was not seen in the earlier stretch. "
          : [" is ", h("strong", `${multiple(ratio)} times`), " as common. "],
        unsure && mark("tentative", DOUBTS.tentative, "warn"),
      ),
    ),
    h("div.shares", share(before, "level"), share(after, "current")),
  );
}
