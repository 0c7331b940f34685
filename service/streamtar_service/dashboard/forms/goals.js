// The part of a form in which goals are chosen: from a file's columns where they are known, or else by name.

import { h } from "../dom.js";
import { input, options } from "./dialog.js";

const KINDS = [
  ["min", "lower is better"],
  ["max", "higher is better"],
  ["best", "one value is best"],
];
const MAX_GOALS = 16;
let lists = 0;

/** A field's name, with the file's columns to pick from. The header was only glanced at, so any name may be typed. */
export function columnInput(name, columns, attributes = {}) {
  const id = `choices-${++lists}`;
  return h(
    "span.choice",
    input(name, { list: id, ...attributes }),
    h("datalist", { id }, options(columns.map((column) => [column]))),
  );
}

export function goalEditor(columns) {
  const rows = h("div.goal-rows", goalRow(columns));
  const add = () => (rows.children.length < MAX_GOALS ? rows.appendChild(goalRow(columns)).firstChild : null);
  const pick = ({ name }) => {
    const goals = [...rows.children].map((row) => row.firstChild);
    const goal = goals.find(({ value }) => value === name) ?? goals.find(({ value }) => !value) ?? add();
    if (goal) Object.assign(goal, { value: name }).dispatchEvent(new Event("input"));
  };
  return h(
    "fieldset.goals",
    h("legend", "Goal: the outcome that you care about"),
    columns.length > 0 &&
      h(
        "div.column-list",
        columns.map((column) =>
          h(
            "button.column",
            { type: "button", title: column.values.slice(0, 5).join(", "), onclick: () => pick(column) },
            h("bdi", column.name),
          ),
        ),
      ),
    rows,
    h("button.button.quiet", { type: "button", onclick: () => add()?.focus() }, "+ Another goal"),
  );
}

function goalRow(columns) {
  const kind = h(
    "select",
    { name: "kind", "aria-label": "What is better", onchange: () => showBest() },
    options(KINDS),
  );
  const best = columnInput("best", [], { "aria-label": "Best value", placeholder: "best value" });
  const showBest = () => {
    best.hidden = kind.value !== "best";
    best.firstChild.required = !best.hidden;
  };
  const oninput = ({ target }) => {
    const column = columns.find(({ name }) => name === target.value);
    if (!column) return;
    best.lastChild.replaceChildren(...options(column.values.map((value) => [value])));
    kind.value = !column.numeric ? "best" : kind.value === "best" ? "min" : kind.value;
    showBest();
  };
  const remove = () => {
    (row.nextSibling ?? row.previousSibling).firstChild.focus();
    row.remove();
  };
  const row = h(
    "div.goal-row",
    input("goal", { required: true, "aria-label": "Goal field", placeholder: "field name", oninput }),
    kind,
    best,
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
