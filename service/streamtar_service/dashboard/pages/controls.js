// The switches and filters that shape the question.

import { h } from "../dom.js";
import { counted, stretchInWords } from "../format.js";
import {
  askForConditionOutcome,
  askForContext,
  askForExclusion,
  askForThreshold,
  askForWindow,
} from "../forms/prompts.js";
import { chooseOutcome, go, isStretch, outcomeOf } from "../view.js";
import { capitalised } from "../words.js";
import { quiet, toggle } from "./parts.js";

const SIDES = [
  ["best", "good", "Best"],
  ["worst", "bad", "Worst"],
  ["either", "current", "Both"],
];
const WINDOWS = new Map([
  ["", "All events"],
  ["regime", "Since the last change"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ...[1000, 10_000, 100_000].map((events) => [String(events), `Last ${counted(events, "event")}`]),
]);
const PERCENTILES = ["50", "90", "95", "99"];

export function controls(page) {
  const { view, tab, goals, about } = page;
  const takesContext = tab !== "attributes" && about.settings.sample_size > 0;
  return h(
    "div.controls",
    tab === "treatments" && toggle("Direction", SIDES, view.toward, (toward) => go({ toward, open: "" })),
    outcomes(page),
    windows(view),
    goals.length > 1 && goalPicker(page),
    chips(view, "given", "Within"),
    chips(view, "exclude", "Without"),
    takesContext && quiet("+ Drill in", () => askForContext(view), { "data-key": "given" }),
    quiet("+ Exclude", () => askForExclusion(view, about.fields), { "data-key": "exclude" }),
  );
}

/** `groups` are a heading, or none, and its choices: each a value and a label. `forms` open a dialog instead. */
function menu(label, chosen, groups, choose, forms) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  const group = ([title, choices]) =>
    choices.length > 0 && (title ? h("optgroup", { label: title }, choices.map(option)) : choices.map(option));
  const onchange = ({ target }) => {
    const form = forms.find(([value]) => value === target.value);
    if (!form) return choose(target.value);
    target.value = chosen;
    form[2]();
  };
  return h("select", { "aria-label": label, "data-key": label, onchange }, groups.map(group), forms.map(option));
}

function windows(view) {
  const choices = new Map(WINDOWS);
  if (!choices.has(view.window)) choices.set(view.window, windowInWords(view.window));
  const choose = (window) => go({ window, open: "", stretch: "" });
  return menu("Window", view.window, [[null, [...choices]]], choose, [
    ["other", "Another window…", () => askForWindow(view)],
  ]);
}

function windowInWords(window) {
  if (isStretch(window)) return capitalised(stretchInWords(...window.split("..")));
  return `Last ${/^\d+$/.test(window) ? counted(Number(window), "event") : window}`;
}

/** The goals, then what else can be made of the current number, then every other number. */
function outcomes({ view, about, ownGoals }) {
  const hasSample = about.settings.sample_size > 0;
  const choice = (outcome) => [String(new URLSearchParams(outcome)), outcomeInWords(outcome, ownGoals)];
  const alone = ({ name, sign }) => ({ [sign < 0 ? "minimize" : "maximize"]: name });
  const fields = about.fields.filter(({ type }) => type === "number" && hasSample).map(({ name }) => name);
  const plain = outcomeOf({ ...view, percentile: "" });
  const field =
    plain.minimize ?? plain.maximize ?? (ownGoals.length === 1 && !plain.avoid && !plain.seek && ownGoals[0].name);
  const numbers = [...ownGoals.filter((goal) => !goal.isShare).map(({ name }) => name), ...fields];
  const groups = [
    [null, [{}, ...(ownGoals.length > 1 ? ownGoals.map(alone) : [])]],
    [
      "The tail",
      hasSample && numbers.includes(field) ? PERCENTILES.map((percentile) => ({ ...plain, percentile })) : [],
    ],
    ["Lower is better", fields.map((minimize) => ({ minimize }))],
    ["Higher is better", fields.map((maximize) => ({ maximize }))],
  ].map(([title, some]) => [title, some.map(choice)]);
  const current = choice(outcomeOf(view));
  if (!groups.some(([, choices]) => choices.some(([value]) => value === current[0]))) groups[0][1].push(current);
  const likeliest = numbers.toSorted((a, b) => (b === field) - (a === field));
  const forms = [
    hasSample && numbers.length > 0 && ["threshold", "A threshold…", () => askForThreshold(view, likeliest)],
    hasSample && ["condition", "A condition…", () => askForConditionOutcome(view)],
  ];
  const choose = (value) => chooseOutcome(Object.fromEntries(new URLSearchParams(value)));
  return menu("Outcome", current[0], groups, choose, forms.filter(Boolean));
}

function outcomeInWords({ minimize, maximize, avoid, seek, percentile }, ownGoals) {
  if (avoid || seek) return avoid ? `Avoid ${avoid}` : `Seek ${seek}`;
  if (percentile) return `${minimize ?? maximize ?? ownGoals[0].name} worse than p${percentile}`;
  if (minimize || maximize) return minimize ? `Lower ${minimize}` : `Higher ${maximize}`;
  return ownGoals.length > 1 ? "All goals" : `Goal: ${ownGoals[0].name}`;
}

function goalPicker({ goals, goal }) {
  const choices = goals.map(({ name }) => [name, `Chart ${name}`]);
  return menu("Goal to chart", goal.name, [[null, choices]], (name) => go({ goal: name }), []);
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
