// The conditions that are more common in a stretch than just before it.

import { bar } from "../charts/marks.js";
import { scaleOf } from "../charts/scale.js";
import { h } from "../dom.js";
import { multiple, percent } from "../format.js";
import { conditionsInWords } from "../words.js";
import { heading, legend } from "./parts.js";

const MIN_RATIO = 1.2; // a smaller shift is not worth a row, however sure it is

export function whatChanged({ contrast }) {
  const changes = contrast?.changes?.filter(({ ratio }) => ratio === null || ratio >= MIN_RATIO);
  if (!changes?.length) return null;
  const scale = scaleOf([0, ...changes.map((change) => change.share_after)], { margin: 0 });
  return h(
    "section.changes.card",
    heading(
      "What became more common",
      "Whether or not it moved the outcome.",
      legend(["level", "before"], ["current", "after"]),
    ),
    h(
      "ol",
      changes.map((change) => row(scale, change)),
    ),
  );
}

function row(scale, { text, ratio, share_before: before, share_after: after }) {
  const share = (value, tone) => [bar(scale, 0, value, tone), h("span.figure", percent(value))];
  const claim =
    ratio === null
      ? " was not seen in the earlier stretch."
      : [" is ", h("strong", `${multiple(ratio)} times`), " as common."];
  return h(
    "li.change",
    { "data-key": text },
    h("span.sentence", h("span.conditions", conditionsInWords(text)), h("span.claim", claim)),
    h("div.shares", share(before, "level"), share(after, "current")),
  );
}
