// The part of a form in which goals are chosen: from a file's columns where they are known, or else by name.

import { h } from "../dom.js";
import { choiceInput, input, options } from "./dialog.js";

const KINDS = [
  ["min", "lower is better"],
  ["max", "higher is better"],
  ["best", "one value is best"],
];
const MAX_GOALS = 16;

/** The form's `fields`, and `offer`, which gives them a file's columns. `onTyped` hears of each typed goal. */
export function goalEditor(onTyped) {
  let columns = [];
  const newRow = () => goalRow((name) => columns.find((column) => column.name === name), onTyped);
  const [list, rows] = [h("div.column-list"), h("div.goal-rows", newRow())];
  const inputs = () => [...rows.children].map((row) => row.firstChild);
  const add = () => (rows.children.length < MAX_GOALS ? rows.appendChild(newRow()).firstChild : null);
  const pick = (name) => {
    const goal = inputs().find(({ value }) => value === name) ?? inputs().find(({ value }) => !value) ?? add();
    if (goal) Object.assign(goal, { value: name }).dispatchEvent(new Event("input"));
  };
  const choice = ({ name, values }) =>
    h(
      "button.column",
      { type: "button", title: values.slice(0, 5).join(", "), onclick: () => pick(name) },
      h("bdi", name),
    );
  return {
    fields: h(
      "fieldset.goals",
      h("legend", "Goal: the outcome that you care about"),
      list,
      rows,
      h("button.button.quiet", { type: "button", onclick: () => add()?.focus() }, "+ Another goal"),
    ),
    offer(found) {
      columns = found;
      list.replaceChildren(...columns.map(choice));
      for (const goal of inputs()) goal.dispatchEvent(new Event("input"));
    },
  };
}

function goalRow(columnNamed, onTyped) {
  let isChosen = false; // by the user, which a column's type then leaves alone
  const onKind = () => {
    isChosen = true;
    showBest();
  };
  const kind = h("select", { name: "kind", "aria-label": "What is better", onchange: onKind }, options(KINDS));
  const best = choiceInput("best", { "aria-label": "Best value", placeholder: "best value" });
  const showBest = () => {
    best.node.hidden = kind.value !== "best";
    best.node.firstChild.required = !best.node.hidden;
  };
  const oninput = ({ target }) => {
    const column = columnNamed(target.value);
    if (!column) return;
    best.offer(column.values);
    if (!isChosen) kind.value = column.type === "number" ? "min" : "best";
    showBest();
  };
  const onchange = ({ target }) => target.value && onTyped(target.value);
  const remove = () => {
    (row.nextSibling ?? row.previousSibling).firstChild.focus();
    row.remove();
  };
  const row = h(
    "div.goal-row",
    input("goal", { required: true, "aria-label": "Goal field", placeholder: "field name", oninput, onchange }),
    kind,
    best.node,
    h("button.button.quiet", { type: "button", "aria-label": "Remove this goal", onclick: remove }, "×"),
  );
  showBest();
  return row;
}

/** The goals as the API takes them. */
export function readGoals(form) {
  const [names, kinds, bests] = ["goal", "kind", "best"].map((name) => form.getAll(name).map((text) => text.trim()));
  if (new Set(names).size < names.length) throw new Error("A field is named in two goals.");
  return Object.fromEntries(names.map((name, at) => [name, kinds[at] === "best" ? { best: bests[at] } : kinds[at]]));
}
