// The switches and filters that shape the question.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { askForContext, askForExclusion, askForWindow } from "../forms/prompts.js";
import { go } from "../view.js";
import { quiet } from "./parts.js";

const OTHER = "other";
const WINDOWS = new Map([
  ["", "All events"],
  ["regime", "Since the last change"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ...[1000, 10_000, 100_000].map((events) => [String(events), `Last ${counted(events, "event")}`]),
]);

export function controls(page) {
  const { view, tab, goals, about } = page;
  const takesContext = tab !== "attributes" && about.settings.sample_size > 0;
  return h(
    "div.controls",
    tab === "treatments" && direction(view),
    windows(view),
    goals.length > 1 && goalPicker(page),
    chips(view, "given", "Within"),
    chips(view, "exclude", "Without"),
    takesContext && quiet("+ Drill in", () => askForContext(view), { "data-key": "given" }),
    quiet("+ Exclude", () => askForExclusion(view, about.fields), { "data-key": "exclude" }),
  );
}

function direction(view) {
  const side = (toward, tone, label) =>
    h(
      `button.${tone}`,
      { type: "button", "aria-pressed": String(view.toward === toward), onclick: () => go({ toward, open: "" }) },
      label,
    );
  return h(
    "div.switch",
    { role: "group", "aria-label": "Direction" },
    side("best", "good", "Best"),
    side("worst", "bad", "Worst"),
  );
}

function windows(view) {
  const choices = new Map(WINDOWS);
  if (!choices.has(view.window))
    choices.set(view.window, `Last ${view.window}${/^\d+$/.test(view.window) ? " events" : ""}`);
  const onchange = ({ target }) => {
    if (target.value !== OTHER) return go({ window: target.value, open: "" });
    target.value = view.window;
    askForWindow(view);
  };
  return h(
    "select",
    { "aria-label": "Window", "data-key": "window", onchange },
    [...choices, [OTHER, "Another window…"]].map(([value, label]) =>
      h("option", { value, selected: value === view.window }, label),
    ),
  );
}

function goalPicker({ goals, goal }) {
  return h(
    "select",
    { "aria-label": "Goal to chart", "data-key": "goal", onchange: (event) => go({ goal: event.target.value }) },
    goals.map(({ name }) => h("option", { value: name, selected: name === goal.name }, `Chart ${name}`)),
  );
}

function chips(view, filter, word) {
  return view[filter].map((text) => {
    const onclick = () => go({ [filter]: view[filter].filter((other) => other !== text), open: "" });
    return h(
      "span.chip",
      { "data-key": `${filter} ${text}` },
      h("span", `${word} `, h("bdi", text)),
      h("button", { type: "button", "aria-label": `Remove: ${word.toLowerCase()} ${text}`, onclick }, "×"),
    );
  });
}
