// The small pieces that pages share.

import { copy } from "../actions.js";
import { Refusal } from "../api.js";
import { h } from "../dom.js";
import { chooseOutcome, go, outcomeOf } from "../view.js";
import { capitalised, conditionsInWords } from "../words.js";

export const button = (label, onclick, attributes = {}) =>
  h("button.button", { type: "button", onclick, ...attributes }, label);
export const primary = (label, onclick) => button(label, onclick, { class: "button primary" });
export const quiet = (label, onclick, attributes = {}) =>
  button(label, onclick, { class: "button quiet", ...attributes });

export const mark = (label, meaning, tone = "level") => h(`span.mark.${tone}`, { title: meaning }, label);
export const legend = (...keys) =>
  h(
    "p.legend",
    keys.filter(Boolean).map(([tone, label]) => h(`span.key.${tone}`, label)),
  );
export const notice = (words, action) => h("div.notice", h("p", words), action);

export const disclosure = (label, ...parts) => h("details", h("summary", label), parts);
export const listOf = (reply) => (Array.isArray(reply) ? reply : []);

export function alternativesOf({ alternatives }) {
  return (
    alternatives.length > 0 &&
    h(
      "p.alternatives",
      "Nearly the same events: ",
      alternatives.map((text, at) => [at > 0 && "; or ", conditionsInWords(text)]),
    )
  );
}

/** Buttons of which one is pressed. Each choice is a value, a tone and a label. */
export function toggle(label, choices, chosen, choose) {
  const side = ([value, tone, text]) =>
    h(
      `button.${tone}`,
      { type: "button", "aria-pressed": String(value === chosen), onclick: () => choose(value) },
      text,
    );
  return h("div.switch", { role: "group", "aria-label": label }, choices.map(side));
}

/** Each row is its cells of words, and then its cells of figures. */
export function table(wordColumns, figureColumns, rows) {
  const row = (cell, words, figures) =>
    h(
      "tr",
      words.map((one) => h(cell, one)),
      figures.map((one) => h(`${cell}.figure`, one)),
    );
  const body = h(
    "tbody",
    rows.map((cells) => row("td", ...cells)),
  );
  return h("div.scroller", h("table.listing", h("thead", row("th", wordColumns, figureColumns)), body));
}

export function heading(title, explanation, action) {
  return h("header.heading", h("div", h("h2", title), explanation && h("p", explanation)), action);
}

/** What stands where there is nothing to show: why, and what to do about it. */
export function blank(title, explanation, ...actions) {
  return h("div.blank.card", h("h2", title), h("p", explanation), h("div.actions", actions));
}

export function snippet(text, label) {
  const onclick = (event) => copy(event.currentTarget.previousSibling);
  return h("div.snippet", h("code", text), button("Copy", onclick, { "aria-label": `Copy ${label}` }));
}

export const skeleton = () =>
  h("div.skeleton.card", { role: "progressbar", "aria-label": "Loading" }, h("div"), h("div"), h("div"));

export function widen(view) {
  const narrowed = view.window || view.stretch || view.given.length || view.exclude.length;
  return [
    Boolean(narrowed) &&
      button("Clear window and filters", () => go({ window: "", stretch: "", given: [], exclude: [], open: "" })),
    Object.keys(outcomeOf(view)).length > 0 && button("Back to the stream's goal", () => chooseOutcome({})),
  ];
}

/** Draw a reply, unless it is still on its way or was refused. */
export function once(reply, view, draw) {
  if (reply === undefined) return skeleton();
  if (!(reply instanceof Refusal)) return draw(reply);
  return h(
    "div",
    { role: "alert" },
    blank("The service could not answer this", capitalised(reply.message), widen(view)),
  );
}
